import argparse
import asyncio
import errno
import sqlite3
import threading

import pytest

from tellin import AsyncSandbox, Entry, Files, ReentryError, Sandbox


def shout(context):
    for line in context.stdin:
        context.stdout.write(line.upper())


async def greet(context):
    await asyncio.sleep(0)
    await context.write_file("greeted", await context.stdin.readline())
    return f"hello {context.args} {context.env['USER']} {context.cwd}\n"


def test_commands_stream_and_leave_the_input_that_they_do_not_ask_for():
    box = Sandbox(commands={"shout": shout, "greet": greet, "seven": lambda _: 7})
    assert box.run("yes | shout | shout | head -n 2").stdout == "Y\nY\n"
    assert box.run("echo x | greet 'a b'; cat greeted").stdout == "hello ['a b'] user /home/user\nx\n"
    assert box.run("seq 2 | while read n; do seven; echo $n $?; done").stdout == "1 7\n2 7\n"


def test_an_exception_fails_that_command_only():
    async def parse(context):
        argparse.ArgumentParser().parse_args(context.args)

    box = Sandbox(commands={"boom": lambda _: 1 / 0, "odd": lambda _: 999, "parse": parse, "list": lambda _: [1]})
    outcome = box.run("for name in boom odd 'parse x' list; do $name; echo $?; done")
    assert outcome.stdout == "1\n1\n2\n1\n" and "boom: ZeroDivisionError: division by zero\n" in outcome.stderr


def test_a_command_that_hangs_or_hoards_meets_the_budget():
    release = threading.Event()
    box = Sandbox(commands={"hang": lambda _: release.wait(), "hoard": lambda c: c.stdin.read()}, memory="8M")
    assert box.run("timeout 0.01 hang; echo $?; hang", timeout=0.3).stdout == "124\n"
    assert box.run("yes | hoard").error_class == "LIMIT_EXCEEDED"
    release.set()


def test_a_callback_cannot_call_its_own_sandbox_but_can_call_another():
    other = Sandbox()
    box = Sandbox(commands={"own": lambda _: box.run("true"), "other": lambda _: other.run("echo far").stdout})
    outcome = box.run("own; other")
    assert outcome.stdout == "far\n" and "cannot call its own sandbox" in outcome.stderr
    with pytest.raises(ReentryError):
        other.run("echo", on_output=lambda *_: other.destroy())

    async def main():
        async def own(_):
            return (await box.run("true")).exit_code

        box = await AsyncSandbox.create(commands={"own": own})
        assert "cannot call its own sandbox" in (await box.run("own")).stderr
        assert (await (await box.fork()).run("own")).success

    asyncio.run(main())


def test_async_callbacks_run_on_the_callers_loop():
    async def main():
        loops = []

        async def note(*_):
            loops.append(asyncio.get_running_loop())
            return b""

        box = await AsyncSandbox.create(commands={"note": note}, on_audit_event=note, mounts={"/m": Files({"a": note})})
        await box.run("note; cat /m/a; echo", on_output=note)
        await box.destroy()
        assert loops == [asyncio.get_running_loop()] * 7

    asyncio.run(main())


def test_a_lazy_file_is_loaded_once_and_only_when_it_is_wanted():
    loads = []
    files = Files({"a/lazy": lambda: loads.append(1) or "late\n", "plain": b"now\n", "bad": lambda: 1 / 0})
    box = Sandbox(mounts={"/m": files})
    assert (box.run("cat /m/plain; echo /m/*").stdout, loads) == ("now\n/m/a /m/bad /m/plain\n", [])
    outcome = box.run("cat /m/a/lazy /m/bad /m/missing /m/a/lazy")
    assert (outcome.stdout, loads) == ("late\nlate\n", [1])
    assert outcome.stderr == "cat: /m/bad: Input/output error\ncat: /m/missing: No such file or directory\n"


class Table:
    """sqlite3 refuses any thread but the one that connected."""

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")
        self.connection.execute("create table files (name primary key, data)")

    def rows(self):
        return dict(self.connection.execute("select * from files"))

    def put(self, path, data):
        self.connection.execute("replace into files values (?, ?)", (path, data))

    def stat(self, path):
        if path and path not in self.rows():
            raise FileNotFoundError(path)
        return Entry(size=len(self.rows()[path])) if path else Entry(type="dir")

    def list(self, path):
        return map(Entry, self.rows())

    def read(self, path, offset, size):
        return self.rows()[path][offset : offset + size]

    def create(self, path, type):
        self.put(path, b"")

    def write(self, path, offset, data):
        self.put(path, self.rows()[path][:offset] + data)


def test_a_provider_is_written_to_on_the_calling_thread():
    table = Table()
    outcome = Sandbox(mounts={"/db": (table, "rw")}).run("cd /db; echo a > f; echo b >> f; ls; rm f")
    assert (outcome.stdout, table.rows()) == ("f\n", {"f": b"a\nb\n"})
    assert outcome.stderr.endswith("Operation not supported\n")


def test_an_interruption_within_a_callback_reaches_the_caller():
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Sandbox(mounts={"/m": Files({"a": interrupt})}).run("cat /m/a; sleep 99")


def test_audit_and_approval():
    events, answers = [], iter(["deny", None, "always"])
    box = Sandbox(security={"onAuditEvent": events.append}, on_approval=lambda request: next(answers))
    assert box.run("for i in 1 2 3 4; do dash -c :; echo $?; done").stdout == "126\n126\n0\n0\n"
    assert [event.type for event in events[2:6]] == ["capability.denied"] * 2 + ["process.spawn"] * 2
    assert events[-1].exit_code == 0 and events[0].session_id == events[-1].session_id
    failing = Sandbox(on_audit_event=lambda event: event.type == "command.start" and 1 / 0)
    assert failing.run("touch a").error_class == "INTERNAL" and not failing.files.exists("a")


def test_a_recording_replays_without_its_callbacks(tmp_path):
    script = "for n in 1 2 3; do seq $n | shout & done; wait; cat /m/a; echo $RANDOM"
    with Sandbox(record=tmp_path / "j", commands={"shout": shout}, mounts={"/m": Files({"a": "x"})}, hide="b") as box:
        with pytest.raises(PermissionError):
            box.files.as_script().write("b", "")
        recorded = [box.run(script).stdout, box.run("ls; date +%N").stdout]
    replay = Sandbox(replay=tmp_path / "j")
    assert [outcome.stdout for outcome in replay.replay()] == recorded and not replay.files.exists("b")
    assert Sandbox(replay=tmp_path / "j").run("date").error_class == "REPLAY_DIVERGED"


def test_a_providers_error_keeps_its_code():
    def failing(code):
        def load():
            raise OSError(code, "no")

        return load

    box = Sandbox(mounts={"/m": Files({"a": failing(errno.EPERM), "b": failing(errno.ELOOP)})})
    expected = "cat: /m/a: Operation not permitted\ncat: /m/b: Too many levels of symbolic links\n"
    assert box.run("cat /m/a /m/b").stderr == expected
