"""What an HTTP client gets for a socket. Each request that it writes is made by the sandbox's broker."""

import errno
import io
import os
import socket
from typing import Any

import _tellin

_ERRORS = {
    b"denied": errno.EACCES,
    b"unreachable": errno.ECONNREFUSED,
    b"broken": errno.ECONNRESET,
}


def _failure(kind: bytes, message: str) -> OSError:
    if kind in (b"certificate", b"handshake"):
        import ssl

        if kind == b"handshake":
            return ssl.SSLError(1, message)
        return ssl.SSLCertVerificationError(1, f"[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: {message}")
    if kind == b"unresolved":
        return socket.gaierror(-2, "Name or service not known")
    if kind == b"timeout":
        return TimeoutError("timed out")
    if kind == b"unsupported":
        return OSError(errno.ENOTSUP, _tellin.unsupported(f"python3: {message} is not supported"))
    return OSError(_ERRORS.get(kind, errno.EPROTO), message)


def _whole_chunks(data: bytearray, start: int) -> bytes | None:
    """The body that the chunks from `start` on hold, once the last one is there."""
    if not data.endswith(b"0\r\n\r\n"):
        return None
    pieces: list[bytearray] = []
    while (end := data.find(b"\r\n", start)) >= 0:
        size = int(data[start:end], 16)
        if size == 0:
            return b"".join(pieces)
        pieces.append(data[end + 2 : end + 2 + size])
        start = end + size + 4
    return None


class Connection:
    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._address = ("", 0)
        self._written = bytearray()
        self._response = io.BytesIO()
        self._idle: io.FileIO | None = None
        # Under HTTPS, whom to believe, as `tellin_request` takes it.
        self.trust: bytes | None = None

    def connect(self, address: tuple[str, int]) -> None:
        self._address = address

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def setsockopt(self, *_option: object) -> None:
        """Clients tune TCP, which is the broker's business."""

    def getpeername(self) -> tuple[str, int]:
        return self._address

    def getpeercert(self, binary_form: bool = False) -> dict[str, Any]:
        """The name that the broker will insist on, for clients that check it again."""
        if binary_form:
            raise _failure(b"unsupported", "reading a server's certificate")
        return {"subjectAltName": (("DNS", self._address[0]), ("IP Address", self._address[0]))[: 1 + self._is_numeric()]}

    def _is_numeric(self) -> bool:
        return ":" in self._address[0] or self._address[0].replace(".", "").isdigit()

    def selected_alpn_protocol(self) -> None:
        return None

    @property
    def _sslobj(self) -> "Connection":
        return self

    def fileno(self) -> int:
        """A descriptor that is at its end, from which a pool learns to connect anew."""
        self._idle = self._idle or io.FileIO(os.devnull)
        return self._idle.fileno()

    def send(self, data: bytes) -> int:
        self.sendall(data)
        return memoryview(data).nbytes

    def sendall(self, data: bytes) -> None:
        self._written += data
        end = self._written.find(b"\r\n\r\n")
        if end < 0:
            return
        first, *lines = bytes(self._written[:end]).split(b"\r\n")
        headers = [(name, value.strip()) for name, _, value in (line.partition(b":") for line in lines)]
        known = {name.lower(): value for name, value in headers}
        body: bytes | None
        if b"transfer-encoding" in known:
            body = _whole_chunks(self._written, end + 4)
        elif len(self._written) - end - 4 >= int(known.get(b"content-length", b"0")):
            body = bytes(self._written[end + 4 :])
        else:
            body = None
        if body is not None:
            self._written.clear()
            method, target, _version = first.split(b" ")
            self._exchange(method, target, headers, body)

    def _exchange(self, method: bytes, target: bytes, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
        if not target.startswith(b"/"):
            raise _failure(b"unsupported", "a proxy")
        host, port = self._address
        site = f"[{host}]".encode() if ":" in host else host.encode("idna")
        url = b"http%s://%s:%d%s" % (b"" if self.trust is None else b"s", site, port, target)
        fields = [method, url, self.trust or b"", *(part for header in headers for part in header)]
        if any(b"\0" in field for field in fields):
            raise ValueError("embedded null byte")
        timeout = -1 if self._timeout is None else int(self._timeout * 1e9)
        with open(_tellin.request(b"\0".join([*fields, b""]), body, timeout), "rb") as source:
            answer = source.read()

        status, reason, rest = answer.split(b"\0", 2)
        if not status:
            raise _failure(reason, rest.rstrip(b"\0").decode(errors="replace"))
        lines, offset, is_chunked = [b"HTTP/1.1 %s %s" % (status, reason)], 0, False
        while rest[offset]:
            middle = rest.index(b"\0", offset)
            end = rest.index(b"\0", middle + 1)
            lines.append(rest[offset:middle] + b": " + rest[middle + 1 : end])
            is_chunked |= lines[-1].lower() == b"transfer-encoding: chunked"
            offset = end + 1
        body = rest[offset + 1 :]
        if is_chunked:
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body) if body else b"0\r\n\r\n"
        self._response = io.BytesIO(b"\r\n".join([*lines, b"", body]))

    def recv(self, size: int) -> bytes:
        return self._response.read(size)

    def makefile(self, _mode: str) -> io.BufferedReader:
        response, self._response = self._response, io.BytesIO()
        return io.BufferedReader(response)

    def shutdown(self, _how: int) -> None:
        self._response = io.BytesIO()

    def close(self) -> None:
        if self._idle is not None:
            self._idle.close()
            self._idle = None
