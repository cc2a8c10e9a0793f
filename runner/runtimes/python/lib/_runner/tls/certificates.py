"""A server's certificate, as `getpeercert` gives it."""

import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from _host import Summary

# By their object identifiers.
ATTRIBUTES = {
    "0.9.2342.19200300.100.1.25": "domainComponent",
    "1.2.840.113549.1.9.1": "emailAddress",
    "2.5.4.3": "commonName",
    "2.5.4.5": "serialNumber",
    "2.5.4.6": "countryName",
    "2.5.4.7": "localityName",
    "2.5.4.8": "stateOrProvinceName",
    "2.5.4.10": "organizationName",
    "2.5.4.11": "organizationalUnitName",
}


def described(summary: Summary) -> dict[str, Any]:
    fields = {
        "subject": _attributes(summary["subject"]),
        "issuer": _attributes(summary["issuer"]),
        "serialNumber": summary["serial_number"].lstrip(b"\0").hex().upper(),
        "notBefore": _date(summary["not_before"]),
        "notAfter": _date(summary["not_after"]),
    }
    return fields | (naming(summary["names"]) if summary["names"] else {})


def naming(names: list[str]) -> dict[str, Any]:
    def kind(name: str) -> str:
        return "IP Address" if ":" in name or name.replace(".", "").isdigit() else "DNS"

    return {"subjectAltName": tuple((kind(name), name) for name in names)}


def _attributes(pairs: list[tuple[str, str]]) -> tuple[tuple[tuple[str, str]], ...]:
    return tuple(((ATTRIBUTES.get(kind, kind), text),) for kind, text in pairs)


def _date(seconds: int) -> str:
    return time.strftime("%b %e %H:%M:%S %Y GMT", time.gmtime(seconds))
