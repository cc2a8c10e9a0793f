"""`ssl`. It encrypts nothing: it marks a connection as secure, and the host does TLS.

The host always verifies the certificate, whatever a context says.
"""

import enum
from collections.abc import Buffer
from types import SimpleNamespace
from typing import Any, NoReturn

from _runner import lacking
from _runner.net.sockets import TLS_MARK, Socket

# urllib3 refuses a library that is not OpenSSL 1.1.1 or later.
OPENSSL_VERSION = "OpenSSL 3.0.0 (TLS is done by the host)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x3000_0000
HAS_ALPN = HAS_NEVER_CHECK_COMMON_NAME = HAS_SNI = HAS_TLSv1_2 = HAS_TLSv1_3 = True
HAS_PHA = False


class SSLError(OSError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLSession: ...


CertificateError = SSLCertVerificationError


@enum.global_enum
class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


@enum.global_enum
class VerifyFlags(enum.IntFlag):
    VERIFY_DEFAULT = 0
    VERIFY_X509_STRICT = 0x20
    VERIFY_X509_TRUSTED_FIRST = 0x8000
    VERIFY_X509_PARTIAL_CHAIN = 0x80000


@enum.global_enum
class Options(enum.IntFlag):
    OP_NO_SSLv2 = 0
    OP_LEGACY_SERVER_CONNECT = 0x4
    OP_IGNORE_UNEXPECTED_EOF = 0x80
    OP_NO_TICKET = 0x4000
    OP_NO_COMPRESSION = 0x20000
    OP_NO_SSLv3 = 0x2000000
    OP_NO_TLSv1 = 0x4000000
    OP_NO_TLSv1_2 = 0x8000000
    OP_NO_TLSv1_1 = 0x10000000
    OP_NO_TLSv1_3 = 0x20000000
    OP_NO_RENEGOTIATION = 0x40000000
    OP_ALL = 0x80000050


@enum.global_enum
class _SSLMethod(enum.IntEnum):
    PROTOCOL_TLS = 2
    PROTOCOL_SSLv23 = PROTOCOL_TLS
    PROTOCOL_TLSv1 = 3
    PROTOCOL_TLSv1_1 = 4
    PROTOCOL_TLSv1_2 = 5
    PROTOCOL_TLS_CLIENT = 16
    PROTOCOL_TLS_SERVER = 17


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    SSLv3 = 0x300
    TLSv1 = 0x301
    TLSv1_1 = 0x302
    TLSv1_2 = 0x303
    TLSv1_3 = 0x304


class Purpose(enum.Enum):
    SERVER_AUTH = "1.3.6.1.5.5.7.3.1"
    CLIENT_AUTH = "1.3.6.1.5.5.7.3.2"


class MemoryBIO:
    def __init__(self) -> None:
        self._unread, self._has_ended = bytearray(), False

    @property
    def pending(self) -> int:
        return len(self._unread)

    @property
    def eof(self) -> bool:
        return self._has_ended and not self._unread

    def write(self, data: Buffer) -> int:
        self._unread += bytes(data)
        return memoryview(data).nbytes

    def write_eof(self) -> None:
        self._has_ended = True

    def read(self, size: int = -1) -> bytes:
        data = bytes(self._unread[:size] if size >= 0 else self._unread)
        del self._unread[: len(data)]
        return data


class _Session:
    """What libraries ask of a secure connection."""

    context: SSLContext
    server_hostname: str | None
    server_side = session_reused = False

    def getpeercert(self, binary_form: bool = False) -> Any:
        """For libraries that match the name themselves. The host matches the real certificate."""
        name = self.server_hostname or ""
        is_address = ":" in name or name.replace(".", "").isdigit()
        names = (("IP Address" if is_address else "DNS", name),)
        return b"" if binary_form else {"subjectAltName": names}

    def selected_alpn_protocol(self) -> str:
        return "http/1.1"

    def cipher(self) -> tuple[str, str, int]:
        return "unknown", self.version(), 0

    def version(self) -> str:
        return "TLSv1.3"

    def pending(self) -> int:
        return 0

    def compression(self) -> None: ...
    def shared_ciphers(self) -> None: ...
    def get_channel_binding(self, cb_type: str = "") -> None: ...


class SSLObject(_Session):
    def __init__(self, incoming: MemoryBIO, outgoing: MemoryBIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def do_handshake(self) -> None:
        self._outgoing.write(TLS_MARK)

    def write(self, data: Buffer) -> int:
        return self._outgoing.write(data)

    def read(self, size: int = 1024, buffer: Buffer | None = None) -> bytes | int:
        if not self._incoming.pending and not self._incoming.eof:
            raise SSLWantReadError
        data = self._incoming.read(size)
        if buffer is None:
            return data
        memoryview(buffer)[: len(data)] = data
        return len(data)

    def unwrap(self) -> None: ...


class SSLSocket(Socket, _Session):
    @property
    def _sslobj(self) -> _Session:
        return self

    def do_handshake(self) -> None: ...


class SSLContext:
    options = Options.OP_ALL
    verify_flags = VerifyFlags.VERIFY_DEFAULT
    verify_mode = VerifyMode.CERT_REQUIRED
    minimum_version, maximum_version = TLSVersion.TLSv1_2, TLSVersion.MAXIMUM_SUPPORTED
    check_hostname, hostname_checks_common_name, post_handshake_auth = True, False, False
    keylog_filename = None

    def __init__(self, protocol: int | None = None) -> None:
        self.protocol = protocol or _SSLMethod.PROTOCOL_TLS_CLIENT

    def wrap_socket(
        self, sock: Any, *_arguments: object, server_hostname: str | None = None, **_options: object
    ) -> Any:
        sock.__class__ = SSLSocket
        sock.context, sock.server_hostname = self, server_hostname
        sock.link.is_secure = True
        return sock

    def wrap_bio(
        self,
        incoming: MemoryBIO,
        outgoing: MemoryBIO,
        server_side: bool = False,
        server_hostname: str | bytes | None = None,
        session: object = None,
    ) -> SSLObject:
        wrapped, name = SSLObject(incoming, outgoing), server_hostname
        wrapped.context = self
        wrapped.server_hostname = name.decode() if isinstance(name, bytes) else name
        return wrapped

    def load_cert_chain(self, *_arguments: object, **_options: object) -> NoReturn:
        raise lacking.error("a client certificate")

    def cert_store_stats(self) -> dict[str, int]:
        return {"x509": 1, "x509_ca": 1, "crl": 0}

    def _leave_to_the_host(self, *_arguments: object, **_options: object) -> None: ...

    load_default_certs = load_verify_locations = set_default_verify_paths = _leave_to_the_host
    set_alpn_protocols = set_ciphers = _leave_to_the_host


def create_default_context(*_arguments: object, **_options: object) -> SSLContext:
    return SSLContext()


_create_default_https_context = _create_unverified_context = create_default_context
_create_stdlib_context = create_default_context


def get_default_verify_paths() -> SimpleNamespace:
    """Libraries check that the file exists, and then have a context load it, which reads nothing."""
    return SimpleNamespace(
        cafile=__file__,
        capath=None,
        openssl_cafile=__file__,
        openssl_capath="",
        openssl_cafile_env="SSL_CERT_FILE",
        openssl_capath_env="SSL_CERT_DIR",
    )
