"""`ssl`, for a client. The runner does the cryptography, and checks the certificate.

A request over HTTPS is made by the runner's own client, which goes by the user's settings and not
by a context's. Any other connection has TLS of its own.
"""

import base64
import enum
import os
import socket
import textwrap
from types import SimpleNamespace
from typing import Any

from _runner import lacking
from _runner.tls import objects
from _runner.tls.errors import (  # noqa: F401 - they are this module's too
    SSL_ERROR_EOF,
    SSL_ERROR_SSL,
    SSL_ERROR_WANT_READ,
    SSL_ERROR_WANT_WRITE,
    SSL_ERROR_ZERO_RETURN,
    SSLCertVerificationError,
    SSLEOFError,
    SSLError,
    SSLSyscallError,
    SSLWantReadError,
    SSLWantWriteError,
    SSLZeroReturnError,
)
from _runner.tls.objects import MemoryBIO, SSLObject
from _runner.tls.sockets import SSLSocket

type Path = str | bytes | os.PathLike[str]

# urllib3 refuses a library that is not OpenSSL 1.1.1 or later.
OPENSSL_VERSION = "OpenSSL 3.0.0 (TLS is done by the host)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x3000_0000
HAS_ALPN = HAS_NEVER_CHECK_COMMON_NAME = HAS_SNI = HAS_TLSv1_2 = HAS_TLSv1_3 = True
HAS_PHA = False


PEM_HEADER = "-----BEGIN CERTIFICATE-----"
PEM_FOOTER = "-----END CERTIFICATE-----"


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
    VERIFY_CRL_CHECK_LEAF = 0x4
    VERIFY_CRL_CHECK_CHAIN = 0xC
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


class SSLContext:
    options = Options.OP_ALL
    verify_flags = VerifyFlags.VERIFY_DEFAULT
    minimum_version = TLSVersion.TLSv1_2
    maximum_version = TLSVersion.MAXIMUM_SUPPORTED
    hostname_checks_common_name = post_handshake_auth = False
    keylog_filename = None

    # They are the class's too, since some subclasses never call `__init__`.
    _check_hostname = True
    _verify_mode = VerifyMode.CERT_REQUIRED
    _authorities = ""
    _trusts_system = False
    _identity: tuple[str, str] | None = None
    _protocols: tuple[str, ...] = ()
    protocol: int = _SSLMethod.PROTOCOL_TLS_CLIENT

    def __init__(self, protocol: int | None = None) -> None:
        self.protocol = protocol or _SSLMethod.PROTOCOL_TLS
        if protocol != _SSLMethod.PROTOCOL_TLS_CLIENT:
            self._check_hostname = False
            self._verify_mode = VerifyMode.CERT_NONE

    @property
    def check_hostname(self) -> bool:
        return self._check_hostname

    @check_hostname.setter
    def check_hostname(self, checks: bool) -> None:
        self._check_hostname = bool(checks)
        if checks and self._verify_mode == VerifyMode.CERT_NONE:
            self._verify_mode = VerifyMode.CERT_REQUIRED

    @property
    def verify_mode(self) -> VerifyMode:
        return self._verify_mode

    @verify_mode.setter
    def verify_mode(self, mode: int) -> None:
        if mode == VerifyMode.CERT_NONE and self._check_hostname:
            raise ValueError("Cannot set verify_mode to CERT_NONE when check_hostname is enabled.")
        self._verify_mode = VerifyMode(mode)

    def wrap_socket(
        self,
        sock: socket.socket,
        server_side: bool = False,
        do_handshake_on_connect: bool = True,
        suppress_ragged_eofs: bool = True,
        server_hostname: str | bytes | None = None,
        session: object = None,
    ) -> SSLSocket:
        name = self._name_of_server(server_side, server_hostname)
        if self._check_hostname and not name:
            raise ValueError("check_hostname requires server_hostname")
        return SSLSocket(sock, self, name, do_handshake_on_connect, suppress_ragged_eofs)

    def wrap_bio(
        self,
        incoming: MemoryBIO,
        outgoing: MemoryBIO,
        server_side: bool = False,
        server_hostname: str | bytes | None = None,
        session: object = None,
    ) -> SSLObject:
        return SSLObject(
            self, incoming, outgoing, self._name_of_server(server_side, server_hostname)
        )

    def load_verify_locations(
        self,
        cafile: Path | None = None,
        capath: Path | None = None,
        cadata: str | bytes | None = None,
    ) -> None:
        if cafile == __file__:
            self._trusts_system = True
        elif cafile:
            self._authorities += _read(cafile)
        for entry in os.scandir(os.fsdecode(capath)) if capath and os.path.isdir(capath) else ():
            self._authorities += _read(entry.path) if entry.is_file() else ""
        if cadata:
            self._authorities += (
                cadata if isinstance(cadata, str) else _from_der(bytes(cadata))
            ) + "\n"

    def load_default_certs(self, purpose: Purpose = Purpose.SERVER_AUTH) -> None:
        self._trusts_system = True

    set_default_verify_paths = load_default_certs

    def load_cert_chain(
        self, certfile: Path, keyfile: Path | None = None, password: object = None
    ) -> None:
        key = _read(keyfile or certfile)
        if "ENCRYPTED" in key:
            raise lacking.error("a client's key that has a password", "give it one that has none")
        self._identity = _read(certfile), key

    def set_alpn_protocols(self, protocols: list[str]) -> None:
        self._protocols = tuple(protocols)

    def set_ciphers(self, ciphers: str) -> None:
        """The runner has only those that are thought to be safe."""

    def cert_store_stats(self) -> dict[str, int]:
        count = self._authorities.count(PEM_HEADER) + self._trusts_system
        return {"x509": count, "x509_ca": count, "crl": 0}

    def _name_of_server(self, server_side: bool, name: str | bytes | None) -> str | None:
        if server_side:
            raise lacking.error("to be the server's side of TLS")
        return name.decode() if isinstance(name, bytes) else name and name.encode("idna").decode()

    def _options_for(self, name: str, sends_name: bool) -> objects.Options:
        if self.verify_flags & VerifyFlags.VERIFY_CRL_CHECK_LEAF:
            raise lacking.error("a list of revoked certificates")
        return objects.Options(
            name=name,
            sends_name=sends_name,
            authorities=self._authorities,
            trusts_system=self._trusts_system,
            requires_trust=self._verify_mode != VerifyMode.CERT_NONE,
            requires_name=self._check_hostname,
            identity=self._identity,
            protocols=list(self._protocols),
            allows_version12=self._allows(TLSVersion.TLSv1_2, Options.OP_NO_TLSv1_2),
            allows_version13=self._allows(TLSVersion.TLSv1_3, Options.OP_NO_TLSv1_3)
            and self.protocol != _SSLMethod.PROTOCOL_TLSv1_2,
        )

    def _allows(self, version: TLSVersion, veto: Options) -> bool:
        highest = TLSVersion.TLSv1_3 if self.maximum_version < 0 else self.maximum_version
        return self.minimum_version <= version <= highest and not self.options & veto


def create_default_context(
    purpose: Purpose = Purpose.SERVER_AUTH,
    *,
    cafile: Path | None = None,
    capath: Path | None = None,
    cadata: str | bytes | None = None,
) -> SSLContext:
    is_client = purpose == Purpose.SERVER_AUTH
    context = SSLContext(
        _SSLMethod.PROTOCOL_TLS_CLIENT if is_client else _SSLMethod.PROTOCOL_TLS_SERVER
    )
    if cafile or capath or cadata:
        context.load_verify_locations(cafile, capath, cadata)
    else:
        context.load_default_certs()
    return context


def _create_unverified_context(
    protocol: int | None = None,
    *,
    cert_reqs: int = VerifyMode.CERT_NONE,
    check_hostname: bool = False,
    purpose: Purpose = Purpose.SERVER_AUTH,
    certfile: Path | None = None,
    keyfile: Path | None = None,
    **authorities: Any,
) -> SSLContext:
    context = create_default_context(purpose, **authorities)
    context.check_hostname = check_hostname
    context.verify_mode = cert_reqs
    if certfile:
        context.load_cert_chain(certfile, keyfile)
    return context


_create_default_https_context = create_default_context
_create_stdlib_context = _create_unverified_context


def DER_cert_to_PEM_cert(der: bytes) -> str:
    return "\n".join(
        [PEM_HEADER, *textwrap.wrap(base64.b64encode(der).decode(), 64), PEM_FOOTER, ""]
    )


def PEM_cert_to_DER_cert(pem: str) -> bytes:
    return base64.b64decode(pem.strip().removeprefix(PEM_HEADER).removesuffix(PEM_FOOTER))


def _from_der(certificates: bytes) -> str:
    """Each is a sequence whose length takes two bytes."""
    pem = ""
    while certificates:
        size = 4 + int.from_bytes(certificates[2:4])
        pem += DER_cert_to_PEM_cert(certificates[:size])
        certificates = certificates[size:]
    return pem


def _read(path: Path) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read() + "\n"


def get_default_verify_paths() -> SimpleNamespace:
    """Libraries check that the file exists, and then have a context load it, which takes it for the system's."""
    return SimpleNamespace(
        cafile=__file__,
        capath=None,
        openssl_cafile=__file__,
        openssl_capath="",
        openssl_cafile_env="SSL_CERT_FILE",
        openssl_capath_env="SSL_CERT_DIR",
    )
