"""The native half's failures, as Python's usual exceptions."""

import errno

from ._native import Failure


class SandboxError(RuntimeError):
    """A misuse of a sandbox, or a fault in it. Files raise `OSError`, and bad arguments `ValueError`."""


class DestroyedError(SandboxError):
    """The sandbox has been destroyed."""


class ReentryError(SandboxError):
    """A callback has called its own sandbox."""


_KINDS: dict[str, type[Exception]] = {
    "INVALID_PARAMS": ValueError,
    "DESTROYED": DestroyedError,
    "REENTERED": ReentryError,
}


def translate(failure: Failure) -> Exception:
    code, message = failure.args
    number = getattr(errno, code, None)
    return OSError(number, message) if number else _KINDS.get(code, SandboxError)(message)


_NUMBERS: dict[type[OSError], int] = {
    FileNotFoundError: errno.ENOENT,
    FileExistsError: errno.EEXIST,
    PermissionError: errno.EACCES,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
}


def code_of(error: BaseException) -> str | None:
    """The name of the Linux error that `error` stands for, even if it was raised with no number."""
    if not isinstance(error, OSError):
        return None
    return errno.errorcode.get(error.errno or next((n for kind, n in _NUMBERS.items() if isinstance(error, kind)), 0))
