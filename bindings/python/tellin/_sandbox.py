"""The sandbox, for code that is not async."""

from __future__ import annotations

import builtins
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._callbacks import Dispatcher, refuse_reentry
from ._errors import translate
from ._options import Options, Path, encode, prepare
from ._providers import as_bytes
from ._results import Change, Check, Diff, FileInfo, Finding, HistoryEntry, Outcome, PluginTool, parse
from ._waiting import settle

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._tool import Tool

Listener = Callable[[Literal["stdout", "stderr"], bytes], object]
Answer = tuple[str, list[bytes], _native.Handle | None]

_native.set_bundled(os.path.join(os.path.dirname(__file__), "guests"))


class CancelToken:
    """Ends the calls that are given it, now or later, from any thread."""

    def __init__(self) -> None:
        self._handle = _native.token()

    def cancel(self) -> None:
        self._handle.cancel()


class Snapshot:
    """A sandbox's files and shell state at one moment."""

    def __init__(self, handle: _native.Handle | None) -> None:
        self._handle = handle


def _words(words: Iterable[Path] | None) -> list[Path] | None:
    if isinstance(words, str | os.PathLike):
        raise TypeError("expected a list, and not one string or path")
    return None if words is None else list(words)


class Door:
    """The native sandbox. It refers to nothing that refers to it, so it is freed as soon as its owner is."""

    def __init__(self, handle: _native.Handle, dispatcher: Dispatcher | None) -> None:
        self.handle, self.dispatcher = handle, dispatcher
        self._lock = threading.Lock()

    def call(
        self,
        method: str,
        params: Mapping[str, Any] | None = None,
        data: bytes | None = None,
        other: _native.Handle | None = None,
        listener: Any = None,
    ) -> Answer:
        is_main = threading.current_thread() is threading.main_thread()
        arguments = (method, encode(params) if params else "{}", data, other, listener, is_main)
        dispatcher = self.dispatcher or (listener and Dispatcher())
        refuse_reentry(self.handle)
        try:
            if not dispatcher:
                return self.handle.call(*arguments)
            if method == "destroy":
                self.handle.cancel()
            with self._lock, dispatcher.turn(self.handle):
                return self.handle.call(*arguments)
        except _native.Failure as failure:
            raise translate(failure) from None

    def ask(self, method: str, **params: Any) -> Any:
        return parse(self.call(method, params)[0])


class FileApi:
    """A relative path starts at the sandbox's directory. Permission bits and rules on paths do not apply."""

    def __init__(self, door: Door, is_bound: bool = False) -> None:
        self._door, self._is_bound = door, is_bound

    def _call(self, method: str, path: Path, data: bytes | None = None, **params: Any) -> Answer:
        return self._door.call(method, {"path": path, "asScript": self._is_bound, **params}, data)

    def as_script(self) -> FileApi:
        """The same with only a script's rights, for paths that a model has chosen."""
        return FileApi(self._door, is_bound=True)

    def read(self, path: Path) -> bytes:
        return self._call("files.read", path)[1][0]

    def read_text(self, path: Path) -> str:
        return self.read(path).decode()

    def write(self, path: Path, data: str | bytes) -> None:
        """Creates or replaces a file, and the directories that lead to it."""
        self._call("files.write", path, as_bytes(data))

    def edit(self, path: Path, old: str, new: str, *, all: bool = False) -> int:
        """Replaces exact text, which must occur once unless `all`. Gives the count."""
        return int(parse(self._call("files.edit", path, old=old, new=new, all=all)[0]).replaced)

    def list(self, path: Path = ".") -> builtins.list[FileInfo]:
        return [FileInfo(entry) for entry in parse(self._call("files.list", path)[0]).entries]

    def stat(self, path: Path) -> FileInfo:
        return FileInfo(parse(self._call("files.stat", path)[0]))

    def exists(self, path: Path) -> bool:
        try:
            return bool(self.stat(path))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def mkdir(self, path: Path) -> None:
        self._call("files.mkdir", path)

    def rm(self, path: Path) -> None:
        """Removes a file, a link or an empty directory."""
        self._call("files.rm", path)

    def chmod(self, path: Path, mode: int) -> None:
        self._call("files.chmod", path, mode=mode)


class Sandbox:
    """A shell with its own files. Any thread may call it; calls take turns, and none holds the GIL."""

    def __init__(self, **options: Unpack[Options]) -> None:
        text, dispatcher = prepare(options)
        try:
            self._door = Door(_native.open(text, dispatcher), dispatcher)
        except _native.Failure as failure:
            raise translate(failure) from None

    @property
    def commands(self) -> Self:
        """`box.commands.run` is `box.run`."""
        return self

    @property
    def files(self) -> FileApi:
        return FileApi(self._door)

    def run(
        self,
        script: str,
        *,
        args: Iterable[Path] | None = None,
        stdin: str | bytes | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        timeout_ms: float | None = None,
        options: Iterable[str] | None = None,
        dialect: Literal["bash", "posix", "zsh"] | None = None,
        atomic: bool = False,
        on_output: Listener | None = None,
        cancel: CancelToken | None = None,
    ) -> Outcome:
        """Runs a script. Pass untrusted text in `args`, which become `$1` and so on, and never in the script.

        `cwd`, `env` and `timeout`, in seconds, are for this call alone. `options` are names for `set -o`. An `atomic`
        call is undone unless it exits 0. Ctrl-C cancels the call and raises `KeyboardInterrupt`.
        """
        if timeout is not None and timeout_ms is not None:
            raise ValueError("give timeout or timeout_ms, and not both")
        settings = {
            "args": _words(args),
            "cwd": cwd,
            "env": env,
            "timeoutMs": timeout_ms if timeout is None else timeout * 1000,
            "options": _words(options),
            "dialect": dialect,
            "atomic": atomic or None,
        }
        params = {"command": script, **{name: value for name, value in settings.items() if value is not None}}
        listener = on_output and (lambda stream, data: settle(on_output(stream, data)))
        data = None if stdin is None else as_bytes(stdin)
        text, streams, _ = self._door.call("run", params, data, cancel._handle if cancel else None, listener)
        return Outcome(text, *streams)

    def cancel(self) -> None:
        """Ends the call that is under way, from any thread."""
        self._door.handle.cancel()

    def check(self, script: str) -> Check:
        """Reads a script without running it: its errors, and the grants that it would need."""
        check = self._door.ask("check", command=script)
        return Check(check, findings=[Finding(finding) for finding in check.findings])

    def tool(self, *, max_output: int = 16_000) -> Tool:
        """This sandbox as a model's tool, which gets about `max_output` bytes of each run."""
        from ._tool import Tool

        return Tool(self._door, max_output)

    def plugin_tools(self) -> list[PluginTool]:
        """The tools of the sandbox's `plugins`."""
        tools = json.loads(self._door.call("plugins.list")[0])["tools"]
        return [PluginTool(input_schema=tool.pop("inputSchema"), **tool) for tool in tools]

    def call_plugin(
        self,
        tool: str,
        input: Mapping[str, Any] | None = None,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        atomic: bool = False,
        cancel: CancelToken | None = None,
    ) -> Outcome:
        """Calls one of those tools. Its result is the outcome's `stdout`."""
        timeout_ms = None if timeout is None else timeout * 1000
        params = {"tool": tool, "input": input, "cwd": cwd, "env": env, "timeoutMs": timeout_ms, "atomic": atomic}
        text, streams, _ = self._door.call("plugins.call", params, other=cancel._handle if cancel else None)
        return Outcome(text, *streams)

    def get_cwd(self) -> str:
        return str(self._door.ask("cwd").path)

    def get_env(self, name: str) -> str | None:
        value: str | None = self._door.ask("env.get", name=name).value
        return value

    def set_env(self, name: str, value: str) -> None:
        """Sets and exports a variable, for all later calls."""
        self._door.ask("env.set", name=name, value=value)

    def unset_env(self, name: str) -> None:
        self._door.ask("env.unset", name=name)

    def snapshot(self) -> Snapshot:
        return Snapshot(self._door.call("snapshot.create")[2])

    def restore(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot):
            raise TypeError("expected a Snapshot")
        self._door.call("snapshot.restore", other=snapshot._handle)

    def fork(self) -> Self:
        """A copy that goes its own way, with the same mounts, grants and callbacks. It is not stored or recorded."""
        handle, fork = self._door.call("fork")[2], object.__new__(type(self))
        assert handle
        fork._door = Door(handle, self._door.dispatcher)
        return fork

    def export_state(self) -> bytes:
        return self._door.call("persistence.export")[1][0]

    def export_state_to_file(self, path: Path) -> None:
        """Writes a file of the host's, atomically, with no second copy in memory."""
        self._door.ask("persistence.export", hostPath=path)

    def import_state(self, state: bytes) -> None:
        self._door.call("persistence.import", data=as_bytes(state))

    def import_state_from_file(self, path: Path) -> None:
        self._door.ask("persistence.import", hostPath=path)

    def save_state(self) -> None:
        self._door.ask("persistence.save")

    def load_state(self) -> bool:
        """Tells whether the store had a state."""
        return bool(self._door.ask("persistence.load").loaded)

    def clear_persisted_state(self) -> None:
        self._door.ask("persistence.clear")

    def get_history(self) -> list[HistoryEntry]:
        return [HistoryEntry(entry) for entry in self._door.ask("shell.history.list").entries]

    def clear_history(self) -> None:
        self._door.ask("shell.history.clear")

    def diff(self, paths: Iterable[Path] | None = None) -> Diff:
        text, blocks, _ = self._door.call("changes.diff", {"paths": _words(paths)})
        return Diff(parse(text), next(iter(blocks), None))

    def apply(
        self,
        paths: Iterable[Path] | None = None,
        *,
        dry_run: bool = False,
        force: bool = False,
        allow_hooks: bool = False,
    ) -> list[Change]:
        """Writes the overlays' changes to the host. On a conflict it raises `OSError`, and writes nothing."""
        applied = self._door.ask(
            "changes.apply", paths=_words(paths), dryRun=dry_run, force=force, allowHooks=allow_hooks
        )
        return [Change(change) for change in applied.entries]

    def discard(self, paths: Iterable[Path] | None = None) -> None:
        self._door.ask("changes.discard", paths=_words(paths))

    def replay_next(self) -> Outcome | None:
        """In a sandbox that was opened with `replay`, runs the next recorded call, if there is one."""
        text, streams, _ = self._door.call("replay.next")
        return Outcome(text, *streams) if streams else None

    def replay(self) -> Iterator[Outcome]:
        """All the recorded calls that are left."""
        return iter(self.replay_next, None)

    def destroy(self) -> None:
        """Cancels any call, saves a persistent sandbox, and frees it. Doing so again is harmless."""
        self._door.call("destroy")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def __deepcopy__(self, _: object) -> Self:
        return self.fork()

    def __getstate__(self) -> bytes:
        """A sandbox pickles as its state. It comes back with no grant, mount or callback."""
        return self.export_state()

    def __setstate__(self, state: bytes) -> None:
        Sandbox.__init__(self)
        self.import_state(state)
