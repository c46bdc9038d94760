"""How `subprocess` starts a sandbox command, where there is no fork."""

import errno
import os
from array import array
from collections.abc import Callable, Iterable, Sequence

import _tellin

_CLOSE_OTHERS, _RESTORE_SIGNALS = 1, 2
type _Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def _joined(items: Iterable[_Path]) -> bytes:
    encoded = [os.fsencode(item) for item in items]
    if any(b"\0" in item for item in encoded):
        raise ValueError("embedded null byte")
    return b"".join(item + b"\0" for item in encoded)


def _error(number: int, path: object = None) -> OSError:
    return OSError(number, os.strerror(number), path)


def fork_exec(
    arguments: Sequence[_Path],
    candidates: Sequence[bytes],
    closes_others: bool,
    kept: Sequence[int],
    directory: _Path | None,
    environment: Sequence[bytes] | None,
    stdin: int,
    _stdin_ours: int,
    _stdout_ours: int,
    stdout: int,
    _stderr_ours: int,
    stderr: int,
    _failures_ours: int,
    failures: int,
    restores_signals: bool,
    starts_session: bool,
    group: int,
    gid: int | None,
    gids: Sequence[int] | None,
    uid: int | None,
    umask: int,
    before_exec: Callable[[], object] | None,
    _may_vfork: bool,
) -> int:
    """Gives the child's id. A failure is written to `failures`, as a forked child would."""
    if before_exec is not None:
        raise NotImplementedError(_tellin.unsupported("python3: preexec_fn is not supported; start_new_session is"))
    if uid not in (None, os.getuid()) or gid not in (None, os.getgid()) or gids is not None:
        raise _error(errno.EPERM)
    if directory is not None:
        if not os.path.isdir(directory):
            os.stat(directory)
            raise _error(errno.ENOTDIR, directory)
        if not os.access(directory, os.X_OK):
            raise _error(errno.EACCES, directory)
    if environment is None:
        environment = _tellin.environment()
    pairs = array("i", (number for fd in kept if fd != failures for number in (fd, fd)))
    pairs.extend(number for to, fd in enumerate((stdin, stdout, stderr)) if fd != -1 for number in (fd, to))
    place = b"" if directory is None else os.fsencode(directory)
    flags = _CLOSE_OTHERS * bool(closes_others) | _RESTORE_SIGNALS * bool(restores_signals)
    rest = _joined(arguments), _joined(environment), place, pairs.tobytes(), flags, 0 if starts_session else group, umask

    reason = errno.ENOENT
    for candidate in candidates:
        try:
            return _tellin.spawn(os.path.join(b".", candidate) if b"/" not in candidate else candidate, *rest)
        except OSError as error:
            if reason in (errno.ENOENT, errno.ENOTDIR):
                reason = error.errno or reason
    os.write(failures, b"OSError:%x:" % reason)
    # The caller goes on to wait for this id, which no process has.
    return 2**31 - 1
