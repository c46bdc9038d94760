import os

import pytest

from tellin import Sandbox


@pytest.fixture(autouse=True, scope="module")
def only_loopback(tmp_path_factory):
    """Ray would otherwise report its use, listen on the network, and with no cluster file ask clouds where it is.

    The tests share this home, since Ray keeps a token there for the rest of the process.
    """
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        yield


def test_a_thousand_tasks_on_two_nodes_with_a_worker_killed(tmp_path):
    import ray
    from ray.cluster_utils import Cluster

    import tellin.ray

    def task(number):
        def perform(sandbox):
            if number == 500 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), 9)
            return sandbox.run(f"echo {number} >> log; cat log").stdout, ray.get_runtime_context().get_node_id()

        return perform

    base, cluster = Sandbox(), Cluster()
    base.run("echo base > log")
    try:
        for _ in range(2):
            cluster.add_node(num_cpus=1, object_store_memory=80 << 20, include_dashboard=False)
        results = tellin.ray.run(base, map(task, range(1000)), address=cluster.address, progress=False)
    finally:
        cluster.shutdown()
    assert [output for output, _ in results] == [f"base\n{number}\n" for number in range(1000)]
    assert len({node for _, node in results}) == 2 and (tmp_path / "killed").exists()


def test_a_local_ray_starts_by_itself_and_shows_progress(capsys):
    import ray

    import tellin.ray

    tasks = ["echo $A", lambda sandbox: sandbox.files.read("missing")]
    outcome, error = tellin.ray.run(Sandbox(env={"A": "1"}), tasks, return_exceptions=True)
    assert outcome.stdout == "1\n" and isinstance(error, FileNotFoundError)
    assert "2/2" in capsys.readouterr().err and not ray.is_initialized()
    with pytest.raises(TypeError):
        tellin.ray.run(b"", "echo")


def test_the_manuals_example_runs(examples):
    names = {}
    exec(examples("docs/agents.md")[1], names)
    assert [outcome.stdout for outcome in names["outcomes"]] == [f"{2 * number}\n" for number in range(1000)]
