"""There are no sockets. The HTTP clients that are known to use one only for HTTP get a stand-in."""

from __future__ import annotations

import errno
import sys

import _tellin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CLIENTS = ("http.client", "urllib3.", "pip._vendor.urllib3.", "httpcore.")


def _refusal() -> OSError:
    message = "python3: sockets are not supported; urllib, http.client, requests and httpx reach the granted hosts"
    return OSError(errno.ENOTSUP, _tellin.unsupported(message))


def _require_client() -> None:
    if not sys._getframe(2).f_globals.get("__name__", "").startswith(_CLIENTS):
        raise _refusal()


def adapt_socket(socket: Any) -> None:
    def stand_in() -> Any:
        from _sandbox.connection import Connection

        return Connection(socket.getdefaulttimeout())

    def new_socket(_class: type, *_arguments: object, **_options: object) -> Any:
        _require_client()
        return stand_in()

    def getaddrinfo(host: str, port: int, *_arguments: object, **_options: object) -> list[Any]:
        _require_client()
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (host, port))]

    def create_connection(
        address: tuple[str, int], timeout: Any = socket._GLOBAL_DEFAULT_TIMEOUT, source_address: object = None, **_options: object
    ) -> Any:
        _require_client()
        if source_address:
            raise _refusal()
        connection = stand_in()
        if timeout is not socket._GLOBAL_DEFAULT_TIMEOUT:
            connection.settimeout(timeout)
        connection.connect(address)
        return connection

    def look_up(*_arguments: object) -> Any:
        raise _refusal()

    def getfqdn(name: str = "") -> str:
        return name.strip() or str(socket.gethostname())

    socket.socket.__new__ = new_socket
    socket.getaddrinfo, socket.create_connection, socket.getfqdn = getaddrinfo, create_connection, getfqdn
    socket.gethostbyname = socket.gethostbyname_ex = socket.gethostbyaddr = socket.getnameinfo = look_up
