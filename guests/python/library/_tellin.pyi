"""The built-in module of `module.c`. `posix/tellin.h` describes the arguments."""

def spawn(
    file: bytes, arguments: bytes, environment: bytes, directory: bytes, pairs: bytes, flags: int, group: int, umask: int, /
) -> int: ...
def environment() -> list[bytes]:
    """The C library's, which `os.putenv` changes without telling `os.environ`."""

def request(head: bytes, body: bytes, timeout: int, /) -> int: ...
def unsupported(message: str, /) -> str:
    """Leaves a notice in the outcome, and gives the message back."""
