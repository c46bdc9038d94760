"""The settings of TLS, for HTTP clients. The sandbox's broker does the encryption and checks the certificates."""

import enum
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import _tellin

OPENSSL_VERSION_INFO = (0, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0
HAS_SNI = True
HAS_ALPN = HAS_NEVER_CHECK_COMMON_NAME = False
PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 16, 17
OP_NO_SSLv2, OP_NO_SSLv3, OP_NO_COMPRESSION, OP_NO_TICKET = 0, 0x2000000, 0x20000, 0x4000
OP_NO_TLSv1, OP_NO_TLSv1_1 = 0x4000000, 0x10000000
VERIFY_X509_STRICT, VERIFY_X509_PARTIAL_CHAIN = 0x20, 0x80000


def __getattr__(name: str) -> str:
    if name != "OPENSSL_VERSION":
        raise AttributeError(f"module 'ssl' has no attribute {name!r}")
    # urllib3 reads this to warn of any library but OpenSSL, for faults that the broker does not have.
    if "urllib3" in sys.modules:
        warnings.filterwarnings("ignore", "urllib3 v2 only supports OpenSSL")
    return "tellin's broker"


class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    TLSv1 = 0x301
    TLSv1_1 = 0x302
    TLSv1_2 = 0x303
    TLSv1_3 = 0x304


class Purpose(enum.Enum):
    SERVER_AUTH = "1.3.6.1.5.5.7.3.1"
    CLIENT_AUTH = "1.3.6.1.5.5.7.3.2"


CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class SSLError(OSError):
    def __str__(self) -> str:
        return self.strerror or super().__str__()


class SSLCertVerificationError(SSLError, ValueError):
    pass


class SSLEOFError(SSLError):
    pass


class SSLSyscallError(SSLError):
    pass


class SSLWantReadError(SSLError):
    pass


class SSLWantWriteError(SSLError):
    pass


class SSLZeroReturnError(SSLError):
    pass


CertificateError = SSLCertVerificationError


def _refuse(what: str) -> NoReturn:
    raise NotImplementedError(_tellin.unsupported(f"python3: {what} is not supported"))


class SSLSocket:
    def __init__(self, *_arguments: object, **_options: object) -> None:
        _refuse("TLS outside of HTTP")


class SSLObject(SSLSocket):
    pass


class MemoryBIO(SSLSocket):
    pass


class SSLContext:
    def __init__(self, protocol: int = PROTOCOL_TLS) -> None:
        self.protocol = protocol
        self.check_hostname = protocol == PROTOCOL_TLS_CLIENT
        self.verify_mode = CERT_REQUIRED if self.check_hostname else CERT_NONE
        self.minimum_version, self.maximum_version = TLSVersion.TLSv1_2, TLSVersion.MAXIMUM_SUPPORTED
        self.options = self.verify_flags = 0
        self.post_handshake_auth = None
        self._authorities = b""

    def load_default_certs(self, purpose: Purpose = Purpose.SERVER_AUTH) -> None:
        """The host's authorities are believed unless others are loaded."""

    set_default_verify_paths = load_default_certs

    def load_verify_locations(
        self, cafile: str | None = None, capath: str | None = None, cadata: str | bytes | None = None
    ) -> None:
        if capath or isinstance(cadata, bytes):
            _refuse("giving authorities other than as a file or as PEM text")
        if cadata:
            self._believe(cadata.encode())
        # certifi's list stands for the usual authorities, which here are the host's.
        if cafile and not os.fspath(cafile).endswith("/certifi/cacert.pem"):
            with open(cafile, "rb") as file:
                self._believe(file.read())

    def _believe(self, text: bytes) -> None:
        # No authorities at all would mean the host's.
        if b"CERTIFICATE-----" not in text:
            raise SSLError(1, "[X509: NO_CERTIFICATE_OR_CRL_FOUND] no certificate or crl found")
        self._authorities += text if text.endswith(b"\n") else text + b"\n"

    def load_cert_chain(self, *_arguments: object, **_options: object) -> NoReturn:
        _refuse("a client certificate")

    def set_alpn_protocols(self, protocols: Sequence[str]) -> None:
        if "http/1.1" not in protocols:
            _refuse("a protocol other than HTTP/1.1")

    def set_ciphers(self, _ciphers: str) -> None:
        """Clients exclude weak ciphers, and the broker has none."""

    def wrap_socket(self, sock: Any, server_hostname: str | None = None, **_options: object) -> Any:
        if server_hostname not in (None, sock.getpeername()[0].rstrip(".")):
            _refuse("a server name other than the host's")
        if self.minimum_version > TLSVersion.TLSv1_2 or self.maximum_version != TLSVersion.MAXIMUM_SUPPORTED:
            _refuse("choosing the version of TLS")
        sock.trust = b"anyone" if self.verify_mode == CERT_NONE else self._authorities
        return sock


def create_default_context(
    purpose: Purpose = Purpose.SERVER_AUTH,
    *,
    cafile: str | None = None,
    capath: str | None = None,
    cadata: str | bytes | None = None,
) -> SSLContext:
    if purpose is not Purpose.SERVER_AUTH:
        _refuse("serving TLS")
    context = SSLContext(PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cafile, capath, cadata)
    return context


def _create_unverified_context() -> SSLContext:
    return SSLContext()


_create_default_https_context = create_default_context
_create_stdlib_context = _create_unverified_context
