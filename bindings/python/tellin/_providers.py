"""Trees of files that Python serves."""

from __future__ import annotations

import errno
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from ._waiting import settle


@dataclass(frozen=True)
class Entry:
    """What `stat` and `list` give. `modified` is in seconds since 1970."""

    name: str = ""
    type: Literal["file", "dir", "symlink"] = "file"
    size: int = 0
    mode: int | None = None
    modified: float = 0


@runtime_checkable
class Provider(Protocol):
    """A tree to mount. Paths are relative to its root, which is `""`, and each method may be async.

    Raise `OSError`, such as `FileNotFoundError`, to fail. An `rw` mount also uses these, if it has them:
    `create(path, type)`, `write(path, offset, data)`, `truncate(path, size)`, `remove(path)`, `rename(path, to)`,
    `chmod(path, mode)` and `touch(path, modified)`. A tree with links needs `read_link(path)`.
    """

    def stat(self, path: str) -> Entry | Awaitable[Entry]: ...

    def list(self, path: str) -> Iterable[Entry] | Awaitable[Iterable[Entry]]: ...

    def read(self, path: str, offset: int, size: int) -> bytes | Awaitable[bytes]: ...


Contents = str | bytes | Callable[[], str | bytes | Awaitable[str | bytes]]


def as_bytes(data: str | bytes) -> bytes:
    if isinstance(data, str):
        return data.encode()
    # Unlike `bytes`, this refuses a number.
    return data if isinstance(data, bytes) else memoryview(data).tobytes()


class Files:
    """A provider of fixed files. A function is a lazy file: it is called once, when a script first looks at that."""

    def __init__(self, files: Mapping[str, Contents]) -> None:
        self._files: dict[str, Contents] = {}
        self._directories: dict[str, dict[str, Entry]] = {"": {}}
        for path, contents in files.items():
            names = path.strip("/").split("/")
            if any(name in ("", ".", "..") for name in names):
                raise ValueError(f"{path!r} is not the plain path of a file")
            self._files["/".join(names)] = contents
            for depth, name in enumerate(names):
                entry = Entry(name, "file" if depth == len(names) - 1 else "dir")
                if self._directories.setdefault("/".join(names[:depth]), {}).setdefault(name, entry) != entry:
                    raise ValueError(f"{path!r} makes {name!r} both a file and a directory")

    def _load(self, path: str) -> bytes:
        if path not in self._files:
            raise FileNotFoundError(errno.ENOENT, path)
        contents = self._files[path]
        made: Any = contents() if callable(contents) else contents
        loaded = self._files[path] = as_bytes(settle(made))
        return loaded

    def stat(self, path: str) -> Entry:
        return Entry(type="dir") if path in self._directories else Entry(size=len(self._load(path)))

    def list(self, path: str) -> Iterable[Entry]:
        return self._directories[path].values()

    def read(self, path: str, offset: int, size: int) -> bytes:
        return self._load(path)[offset : offset + size]
