"""asyncio's event loop, without the sockets and the threads that it uses for itself."""

import os
from collections.abc import Callable
from typing import Any

_CHILD_POLL_SECONDS = 0.002


class _PipeEnd:
    """As much of a socket as the loop uses to wake itself."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self._fd = fd

    def fileno(self) -> int:
        return self._fd

    def recv(self, size: int) -> bytes:
        return os.read(self._fd, size)

    def send(self, data: bytes) -> int:
        return os.write(self._fd, data)

    def close(self) -> None:
        os.close(self._fd)


def _make_self_pipe(loop: Any) -> None:
    loop._ssock, loop._csock = map(_PipeEnd, os.pipe())
    loop._internal_fds += 1
    loop._add_reader(loop._ssock.fileno(), loop._read_from_self)


async def _shut_down_executor(loop: Any, _timeout: float | None = None) -> None:
    loop._executor_shutdown_called = True
    if loop._default_executor is not None:
        loop._default_executor.shutdown()


def adapt_loop(module: Any) -> None:
    def watch(_watcher: object, pid: int, callback: Callable[..., object], *arguments: object) -> None:
        loop = module.events.get_running_loop()

        def look() -> None:
            try:
                ended, status = os.waitpid(pid, os.WNOHANG)
            except ChildProcessError:
                # Something else has waited for it. asyncio's own watchers give this status then.
                ended, status = pid, 255 << 8
            if ended:
                callback(pid, os.waitstatus_to_exitcode(status), *arguments)
            else:
                loop.call_later(_CHILD_POLL_SECONDS, look)

        loop.call_soon(look)

    module._UnixSelectorEventLoop._make_self_pipe = _make_self_pipe
    module._UnixSelectorEventLoop.shutdown_default_executor = _shut_down_executor
    module.ThreadedChildWatcher.add_child_handler = watch
