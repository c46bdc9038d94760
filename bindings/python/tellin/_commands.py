"""Commands that are written in Python. Each run has a thread of its own, so it streams like any other."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

from ._errors import translate
from ._native import Failure, Link
from ._providers import as_bytes
from ._waiting import in_thread, settle

Result = int | str | bytes | None


def _request(link: Link, action: str, subject: str = "", data: str | bytes = b"") -> bytes:
    try:
        return link.request(action, subject, as_bytes(data))
    except Failure as failure:
        raise translate(failure) from None


class Input:
    """Standard input, as bytes. Iterating gives lines."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def read(self) -> bytes:
        """All that is left."""
        return _request(self._link, "readAll")

    def read1(self) -> bytes:
        """The next block, as soon as there is one. It is empty at the end."""
        return _request(self._link, "read")

    def readline(self) -> bytes:
        return _request(self._link, "readLine")

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.readline, b"")


class Output:
    """Unbuffered, and fit for `print(file=...)`. It raises `BrokenPipeError` once the command has been ended."""

    def __init__(self, link: Link, name: str) -> None:
        self._link, self._name = link, name

    def write(self, data: str | bytes) -> int:
        _request(self._link, self._name, data=data)
        return len(data)

    def flush(self) -> None:
        """There is nothing to flush."""


class Context:
    """What a command sees. `args` leaves out its name, and its files have the script's rights."""

    def __init__(self, details: dict[str, Any], link: Link) -> None:
        self.args: list[str] = details["args"]
        self.env: dict[str, str] = details["env"]
        self.cwd: str = details["cwd"]
        self.stdin, self.stdout, self.stderr = Input(link), Output(link, "stdout"), Output(link, "stderr")
        self._link = link

    def read_file(self, path: str) -> bytes:
        return _request(self._link, "readFile", path)

    def write_file(self, path: str, data: str | bytes) -> None:
        _request(self._link, "writeFile", path, data)


class AsyncInput:
    def __init__(self, source: Input) -> None:
        self._source = source

    async def read(self) -> bytes:
        return await in_thread(self._source.read)

    async def read1(self) -> bytes:
        return await in_thread(self._source.read1)

    async def readline(self) -> bytes:
        return await in_thread(self._source.readline)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while line := await self.readline():
            yield line


class AsyncOutput:
    def __init__(self, sink: Output) -> None:
        self._sink = sink

    async def write(self, data: str | bytes) -> int:
        return await in_thread(lambda: self._sink.write(data))


class AsyncContext:
    """The `Context` of an `async def` command."""

    def __init__(self, context: Context) -> None:
        self.args, self.env, self.cwd = context.args, context.env, context.cwd
        self.stdin = AsyncInput(context.stdin)
        self.stdout, self.stderr = AsyncOutput(context.stdout), AsyncOutput(context.stderr)
        self._context = context

    async def read_file(self, path: str) -> bytes:
        return await in_thread(lambda: self._context.read_file(path))

    async def write_file(self, path: str, data: str | bytes) -> None:
        await in_thread(lambda: self._context.write_file(path, data))


Command = Callable[[Context], Result] | Callable[[AsyncContext], Awaitable[Result]]


def _status(command: Any, context: Context) -> int:
    is_async = inspect.iscoroutinefunction(command) or inspect.iscoroutinefunction(type(command).__call__)
    try:
        result = settle(_exiting(command(AsyncContext(context))) if is_async else command(context))
    except SystemExit as exit:
        result = _exit_status(exit)
    if isinstance(result, bool):
        return int(not result)
    if result is not None and not isinstance(result, int):
        context.stdout.write(result)
        return 0
    return result or 0


def _exit_status(exit: SystemExit) -> int:
    if isinstance(exit.code, int | None):
        return int(exit.code or 0)
    raise RuntimeError(exit.code)


async def _exiting(result: Awaitable[Result]) -> Result:
    """`SystemExit`, as argparse raises it, must not reach the event loop."""
    try:
        return await result
    except SystemExit as exit:
        return _exit_status(exit)


def run_command(command: Command, details: dict[str, Any], link: Link) -> None:
    context = Context(details, link)
    try:
        try:
            status = _status(command, context)
        except Exception as error:
            context.stderr.write(f"{details['name']}: {type(error).__name__}: {error}\n".encode(errors="replace"))
            status = 1
        _request(link, "exit", str(status))
    except OSError:
        # The sandbox has ended the command, or it has no standard error.
        return
