import asyncio
import copy
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import tellin
from tellin import AsyncSandbox, CancelToken, DestroyedError, Sandbox


def test_a_run_takes_its_settings_for_that_call_alone(box):
    script = 'echo "$1|$2|$A|$PWD"; cat; echo oops >&2; npm; echo hi > made; exit 3'
    outcome = box.commands.run(script, args=["$(boom)", Path("a b")], stdin=b"\xff\n", cwd="/tmp", env={"A": "1"})
    assert (outcome.exit_code, outcome.stdout_bytes) == (3, b"$(boom)|a b|1|/tmp\n\xff\n")
    assert outcome.stdout.endswith("\ufffd\n") and outcome.stderr.startswith("oops\n")
    assert (outcome.notices[0].kind, outcome.changes) == ("not_found", [{"path": "/tmp/made", "kind": "created"}])
    assert outcome.usage.commands > 0 and not outcome.truncated.stdout and outcome.error_class is None
    assert box.run("echo $A$PWD").stdout == "/home/user\n"
    assert box.run("sleep 9", timeout=0.01).error_class == "TIMEOUT"
    assert box.run("touch a; false", atomic=True).rolled_back and not box.files.exists("a")


def test_files_raise_the_usual_errors(box):
    box.files.write("/tmp/d/a.txt", "one\r\ntwo\r\n")
    assert box.files.edit("/tmp/d/a.txt", "one\ntwo", "1\n2") == 1
    assert box.files.read("/tmp/d/a.txt") == b"1\r\n2\r\n"
    assert box.files.list("/tmp/d") == [{"name": "a.txt", "type": "file", "size": 6}]
    box.files.chmod("/tmp/d/a.txt", 0o600)
    assert (box.files.stat("/tmp/d/a.txt").mode, box.files.stat("/tmp/d/").type) == (0o600, "dir")
    for kind, call in [
        (FileNotFoundError, lambda: box.files.read("/missing")),
        (IsADirectoryError, lambda: box.files.read("/tmp")),
        (NotADirectoryError, lambda: box.files.list("/tmp/d/a.txt")),
        (PermissionError, lambda: box.files.as_script().write("/etc/a", "")),
        (OSError, lambda: box.files.edit("/tmp/d/a.txt", "\r\n", "")),
        (TypeError, lambda: box.files.write("/tmp/a", 5)),
        (TypeError, lambda: box.run("echo $1", args="abc")),
        (ValueError, lambda: box.run("echo \udc80")),
        (ValueError, lambda: box.run("true", timeout=float("nan"))),
    ]:
        with pytest.raises(kind):
            call()


@pytest.mark.parametrize(
    "options",
    [
        {"timout": 1},
        {"limits": {"memry": 1}},
        {"security": {"hidden": ".env"}},
        {"persistence": {"mode": "always"}},
        {"memory": "lots"},
        {"hide": True},
        {"mounts": {"/a": (".", "readonly")}},
        {"env": {"A": 1}},
        {"timeout": 1, "limits": {"timeout": 2}},
    ],
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(ValueError):
        Sandbox(**options)


def test_every_option_is_in_the_manual_and_known_to_the_native_half():
    page = (Path(__file__).parents[3] / "docs/options.md").read_text()
    for name in tellin.Options.__annotations__:
        assert f"`{re.sub('_(.)', lambda letter: letter[1].upper(), name)}`" in page
        Sandbox(**{name: None})


def test_state_is_undone_forked_exported_and_pickled_without_grants(project):
    box = Sandbox(mounts={"/repo": (project, "ro")}, allow_run="dash")
    box.set_env("A", "1")
    box.run("echo kept > notes")
    before, fork = box.snapshot(), box.fork()
    box.run("rm notes; A=2")
    assert (box.get_env("A"), box.get_env("B"), fork.run("cat notes; ls /repo/add.sh").exit_code) == ("2", None, 0)
    box.restore(before)
    assert copy.deepcopy(box).run("dash -c 'cat notes'").stdout == "kept\n"
    revived = pickle.loads(pickle.dumps(box))
    assert revived.run("echo $A; cat notes; ls /repo/* || dash").stdout == "1\nkept\n"
    assert revived.run("dash -c :").exit_code == 127
    with pytest.raises(OSError, match="cut short"):
        revived.import_state(box.export_state()[:-1])
    assert [entry.index for entry in box.get_history()] == [1, 2]
    box.clear_history()
    assert box.get_history() == []


def test_persistence_in_a_directory_a_file_and_a_store(tmp_path):
    class Store(dict):
        def load(self, namespace):
            return self.get(namespace)

        async def save(self, namespace, expected, state):
            self[namespace] = (state, "r1")
            return "r1"

    for options in [
        {"persistence": {"mode": "persistent", "namespace": "a", "directory": tmp_path}},
        {"persistence": {"mode": "persistent", "store": Store()}},
        {"state": tmp_path / "state"},
    ]:
        with Sandbox(**options) as box:
            box.run("visits=1")
        with Sandbox(**options) as box:
            assert box.get_env("visits") == "1"
    session = Sandbox(persistence={"mode": "session", "namespace": "a", "directory": tmp_path})
    assert (session.get_env("visits"), session.load_state(), session.get_env("visits")) == (None, True, "1")


def test_a_diff_is_reviewed_and_applied(project):
    box = Sandbox(mounts={"/repo": project}, cwd="/repo")
    assert not box.diff()
    box.run("sed -i 's/ - / + /' add.sh; echo '<b>' > scratch")
    diff = box.diff()
    assert b"+echo $(($1 + $2))\n" in diff.patch and diff.entries[0].relative_path == "add.sh"
    assert "&lt;b&gt;" in diff._repr_html_() and "&lt;b&gt;" in box.run("cat scratch")._repr_html_()
    box.discard(["scratch"])
    assert box.apply() == [{"path": "/repo/add.sh", "kind": "modified"}]
    assert (project / "add.sh").read_text() == "echo $(($1 + $2))\n"
    assert box.check("curl https://a.test").missing_grants == ["--allow-net a.test"]


def test_live_output_comes_in_order_and_a_failing_listener_ends_the_call(box):
    seen = []
    box.run("echo a; echo b >&2; echo c", on_output=lambda *chunk: seen.append(chunk))
    assert seen == [("stdout", b"a\n"), ("stderr", b"b\n"), ("stdout", b"c\n")]
    with pytest.raises(ZeroDivisionError):
        box.run("yes", on_output=lambda *_: 1 / 0)
    assert box.run("echo on").stdout == "on\n"


def test_a_call_is_cancelled_from_another_thread_while_python_goes_on(box):
    started = threading.Event()
    threading.Thread(target=lambda: started.wait() and box.cancel()).start()
    outcome = box.run("echo go; while :; do :; done", on_output=lambda *_: started.set())
    assert (outcome.exit_code, outcome.error_class, outcome.stdout) == (130, "CANCELLED", "go\n")
    token, before = CancelToken(), box.export_state()
    token.cancel()
    assert box.run("touch a", cancel=token).error_class == "CANCELLED" and box.export_state() == before


@pytest.mark.parametrize("script", ["sleep 99", "while :; do :; done"])
def test_ctrl_c_raises_and_leaves_the_sandbox_usable(box, script):
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        box.run(f"{script}; touch reached")
    assert box.run("ls").stdout == ""


def test_use_after_destroy_is_an_error(box):
    box.destroy()
    with pytest.raises(DestroyedError):
        box.files.read("/etc/passwd")


def test_async_calls_keep_their_order_and_are_cancelled_with_their_task():
    async def main():
        async with AsyncSandbox() as box:
            await asyncio.gather(*(box.run(f"sleep 0.00{9 - n}; echo {n} >> log") for n in range(5)))
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(box.run("sleep 99; rm log"), 0.05)
            fork = pickle.loads(pickle.dumps(await box.fork()))
            assert await fork.files.read_text("log") == "0\n1\n2\n3\n4\n"

    asyncio.run(main())
    public = {name for name in dir(Sandbox) if not name.startswith("_")}
    assert public <= set(dir(AsyncSandbox))


def test_the_package_has_the_command():
    printed = subprocess.run([sys.executable, "-m", "tellin", "-c", "cat; exit 3"], input=b"hi", capture_output=True)
    assert (printed.returncode, printed.stdout) == (3, b"hi")


def test_the_manuals_examples_run(project, monkeypatch, examples):
    monkeypatch.chdir(project.parent)
    Path("README.md").write_text("old\n")
    blocks = examples("README.md") + examples("docs/python-sdk.md")
    assert len(blocks) >= 4
    for block in blocks:
        exec(block, {})
    names = {"box": Sandbox(), "arguments": {"command": "echo hi"}}
    exec(examples("docs/agents.md")[0], names)
    assert "hi" in names["text"]


def test_a_plugins_tools_are_listed_and_called(project):
    replacer = Path(__file__).parents[3] / "target/plugins/replace.wasm"
    box = Sandbox(mounts={"/repo": project}, plugins=[f"{replacer}:shell,write"])
    [tool] = box.plugin_tools()
    assert (tool.name, tool.grants) == ("replace", ["shell", "write"]) and "dryRun" in tool.input_schema["properties"]
    assert "+echo $(($1 + $2))" in box.call_plugin("replace", {"search": " - ", "replace": " + "}, cwd="/repo").stdout
    assert box.fork().call_plugin("replace", {"search": 1}).exit_code == 2
    with pytest.raises(FileNotFoundError):
        box.call_plugin("absent")


def test_the_package_policy_has_its_four_keys():
    install = "pkg install http://127.0.0.1:9/a.wasm"
    for policy, code in [
        ({"allowed_hosts": ["127.0.0.1:9"]}, "E_PKG_DISABLED"),
        ({"enabled": True, "allowed_hosts": [], "max_package_bytes": "1M"}, "E_PKG_HOST_DENIED"),
        ({"enabled": True, "max_installed_packages": 0}, "E_PKG_LIMIT"),
    ]:
        assert Sandbox(security={"package_policy": policy}).run(install).stderr.startswith(code)
    with pytest.raises(ValueError, match="enable"):
        Sandbox(package_policy={"enable": True})


def test_a_state_file_that_is_cleared_stays_so_until_the_next_change(tmp_path):
    with Sandbox(state=tmp_path / "state") as box:
        box.run("a=1")
        box.clear_persisted_state()
        assert not (tmp_path / "state").exists()
        box.run("a=2")
        assert (tmp_path / "state").exists()


def test_a_replay_leaves_the_state_file_alone(tmp_path):
    with Sandbox(state=tmp_path / "state", record=tmp_path / "journal") as box:
        box.run("echo a")
    (tmp_path / "state").unlink()
    assert Sandbox(state=tmp_path / "state", replay=tmp_path / "journal").run("echo a").stdout == "a\n"
    assert not (tmp_path / "state").exists()
