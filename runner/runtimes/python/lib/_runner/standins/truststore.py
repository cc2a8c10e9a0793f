"""`truststore`, which has TLS use the system's certificates. The runner has those."""

import ssl


class SSLContext(ssl.SSLContext):
    _trusts_system = True


def inject_into_ssl() -> None:
    ssl.SSLContext._trusts_system = True  # type: ignore[attr-defined]


def extract_from_ssl() -> None:
    ssl.SSLContext._trusts_system = False  # type: ignore[attr-defined]
