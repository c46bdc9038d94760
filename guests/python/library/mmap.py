"""WebAssembly cannot map files. Many packages import this module and seldom use it, so only the use is refused."""

import errno

import _tellin

ACCESS_DEFAULT, ACCESS_READ, ACCESS_WRITE, ACCESS_COPY = range(4)
PROT_READ, PROT_WRITE = MAP_SHARED, MAP_PRIVATE = 1, 2
PAGESIZE = ALLOCATIONGRANULARITY = 65536
error = OSError


class mmap:
    def __init__(self, *_arguments: object, **_options: object) -> None:
        raise OSError(errno.ENODEV, _tellin.unsupported("python3: mmap is not supported; read the file instead"))
