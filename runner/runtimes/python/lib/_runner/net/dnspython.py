"""Has dnspython ask the runner, since it cannot reach a name server. pymongo finds its hosts so."""

import asyncio
import importlib
from types import ModuleType
from typing import Any

import _host

from .. import lacking
from ..patching import replace

# The runner does not say how long an answer holds. pymongo asks no more often than this in any case.
SECONDS_TO_KEEP = 60


def adapt(resolver: ModuleType) -> None:
    replace(resolver.BaseResolver, read_resolv_conf=lambda _resolver, _file: None)
    replace(resolver.Resolver, resolve=_resolve)


def adapt_async(resolver: ModuleType) -> None:
    async def resolve(*arguments: Any, **options: Any) -> Any:
        return await asyncio.to_thread(_resolve, *arguments, **options)

    replace(resolver.Resolver, resolve=resolve)


def _resolve(
    _resolver: object, qname: object, rdtype: object = "A", *_arguments: object, **options: object
) -> Any:
    dns: Any = importlib.import_module("dns")
    name = dns.name.from_text(str(qname))
    kind = dns.rdatatype.RdataType.make(rdtype)
    if kind.name not in ("SRV", "TXT"):
        raise lacking.error("to ask a name server itself")
    response = dns.message.make_response(dns.message.make_query(name, kind))
    internet = dns.rdataclass.IN
    try:
        records = _host.query(str(name), kind.name == "TXT")
    except ConnectionError as failure:
        if str(failure) == "EAI_NONAME":
            raise dns.resolver.NXDOMAIN(qnames=[name], responses={name: response}) from None
        if str(failure) != "ENODATA":
            cause = "the sandbox does not allow it" if str(failure) == "EACCES" else "none came"
            raise dns.exception.DNSException(f"There is no answer for {name}: {cause}") from None
        if options.get("raise_on_no_answer", True):
            raise dns.resolver.NoAnswer(response=response) from None
        records = []
    make = dns.rdata.get_rdata_class(internet, kind)
    for record in records:
        fields = (*record[:3], f"{record[3]}.") if isinstance(record, tuple) else (record,)
        found = response.find_rrset(response.answer, name, internet, kind, create=True)
        found.add(make(internet, kind, *fields), SECONDS_TO_KEEP)
    return dns.resolver.Answer(name, kind, internet, response)
