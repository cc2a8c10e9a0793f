"""HTTP over wasi:http, since WASI gives Python no TLS and the runner no sockets."""

from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams, types

CHUNK = 4096


def send(
    url: str, method: str, headers: dict[str, str], body: bytes
) -> tuple[int, dict[str, str], bytes]:
    """Returns the status, the headers and the body."""
    try:
        with exchange(url, method, headers, body) as response:
            with response.headers() as fields:
                received = {name: value.decode("latin-1") for name, value in fields.entries()}
            return response.status(), received, read(response)
    except Err as error:
        cause = type(error.value).__name__.removeprefix("ErrorCode_")
        raise OSError(f"the request to {url} failed: {cause}") from None


def exchange(url: str, method: str, headers: dict[str, str], body: bytes) -> types.IncomingResponse:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise ValueError(f"{url} is not an http or https URL")
    if body or method not in ("GET", "HEAD"):
        headers = {**headers, "content-length": str(len(body))}
    fields = types.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    request = types.OutgoingRequest(fields)
    request.set_method(types.Method_Other(method))
    request.set_scheme(types.Scheme_Http() if parts.scheme == "http" else types.Scheme_Https())
    request.set_authority(parts.netloc)
    request.set_path_with_query((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
    outgoing = request.body()
    with outgoing_handler.handle(request, None) as pending:
        try:
            with outgoing.write() as stream:
                for start in range(0, len(body), CHUNK):
                    stream.blocking_write_and_flush(body[start : start + CHUNK])
            types.OutgoingBody.finish(outgoing, None)
        except Err:
            pass  # The response says why.
        with pending.subscribe() as ready:
            ready.block()
        match pending.get():
            case Ok(Ok(response)):
                return response
            case Ok(Err() as error):
                raise error
        raise OSError(f"the request to {url} got no response")


def read(response: types.IncomingResponse) -> bytes:
    body = bytearray()
    with response.consume() as incoming, incoming.stream() as stream:
        try:
            while True:
                body += stream.blocking_read(1 << 16)
        except Err as error:
            if not isinstance(error.value, streams.StreamError_Closed):
                raise
    return bytes(body)
