"""The errors of `ssl`."""


class SSLError(OSError):
    __module__ = "ssl"
    library = "SSL"
    reason: str | None = None

    def __str__(self) -> str:
        return self.strerror if isinstance(self.strerror, str) else str(self.args)


class SSLEOFError(SSLError):
    __module__ = "ssl"


class SSLSyscallError(SSLError):
    __module__ = "ssl"


class SSLWantReadError(SSLError):
    __module__ = "ssl"


class SSLWantWriteError(SSLError):
    __module__ = "ssl"


class SSLZeroReturnError(SSLError):
    __module__ = "ssl"


class SSLCertVerificationError(SSLError, ValueError):
    __module__ = "ssl"
    verify_code: int
    verify_message: str


SSL_ERROR_SSL = 1
SSL_ERROR_WANT_READ = 2
SSL_ERROR_WANT_WRITE = 3
SSL_ERROR_ZERO_RETURN = 6
SSL_ERROR_EOF = 8

# OpenSSL's number and words for each of the engine's codes.
FAULTS = {
    "CERT_HAS_EXPIRED": (10, "certificate has expired"),
    "CERT_NOT_YET_VALID": (9, "certificate is not yet valid"),
    "DEPTH_ZERO_SELF_SIGNED_CERT": (18, "self-signed certificate"),
    "HOSTNAME_MISMATCH": (62, "Hostname mismatch, certificate is not valid for '{}'."),
    "SELF_SIGNED_CERT_IN_CHAIN": (19, "self-signed certificate in certificate chain"),
    "UNABLE_TO_VERIFY_LEAF_SIGNATURE": (20, "unable to get local issuer certificate"),
}


def from_engine(failure: ConnectionError, name: str) -> SSLError:
    message, fault = failure.args
    if fault is None:
        return SSLError(SSL_ERROR_SSL, message)
    number, words = FAULTS[fault]
    words = words.format(name)
    text = f"[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: {words}"
    error = SSLCertVerificationError(SSL_ERROR_SSL, text)
    error.reason = "CERTIFICATE_VERIFY_FAILED"
    error.verify_code = number
    error.verify_message = words
    return error


def wants_read() -> SSLWantReadError:
    return SSLWantReadError(SSL_ERROR_WANT_READ, "The operation did not complete (read)")


def wants_write() -> SSLWantWriteError:
    return SSLWantWriteError(SSL_ERROR_WANT_WRITE, "The operation did not complete (write)")


def cut_short() -> SSLEOFError:
    error = SSLEOFError(SSL_ERROR_EOF, "EOF occurred in violation of protocol")
    error.reason = "UNEXPECTED_EOF_WHILE_READING"
    return error
