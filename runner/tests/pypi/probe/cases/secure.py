"""TLS over TCP. `URL` has the servers' ports and the certificates, as JSON."""

import asyncio
import json
import select
import socket
import ssl
import tempfile

URL = ""


def given(name):
    return json.loads(URL)[name]


def trusting():
    return ssl.create_default_context(cadata=given("ca"))


def connect(server, context):
    return context.wrap_socket(socket.create_connection(("localhost", given(server))), server_hostname="localhost")


def shout(connection, line=b"tea"):
    with connection:
        connection.sendall(line + b"\n")
        return connection.makefile("rb").read()


def refusal(server, context):
    try:
        shout(connect(server, context))
    except ssl.SSLCertVerificationError as error:
        return error.verify_code
    raise AssertionError(server)


def case_from_the_start():
    connection = connect("good", trusting())
    certificate = connection.getpeercert()
    assert connection.version() == "TLSv1.3"
    assert connection.getpeername()[1] == given("good")
    assert certificate["subject"] == ((("commonName", "localhost"),),), certificate
    assert certificate["subjectAltName"] == (("DNS", "localhost"),)
    assert certificate["notAfter"] == "Jan  1 00:00:00 2100 GMT"
    assert shout(connection) == b"TEA"


def case_wrapped_before_it_connects():
    connection = trusting().wrap_socket(socket.socket(), server_hostname="localhost")
    connection.connect(("localhost", given("good")))
    assert shout(connection, b"x" * 3_000_000) == b"X" * 3_000_000


def case_begun_midway():
    plain = socket.create_connection(("localhost", given("midway")))
    plain.sendall(b"STARTTLS")
    assert plain.recv(1) == b"S"
    assert shout(trusting().wrap_socket(plain, server_hostname="localhost")) == b"TEA"


def case_without_blocking():
    with connect("good", trusting()) as connection:
        connection.settimeout(0.05)
        for expected in (TimeoutError, ssl.SSLWantReadError):
            try:
                connection.recv(1)
                raise AssertionError(expected)
            except expected:
                connection.setblocking(False)
        connection.send(b"tea\n")
        select.select([connection], [], [])
        connection.setblocking(True)
        assert connection.recv(1) == b"T"
        assert connection.pending() == 2


def case_asyncio():
    async def talk(server):
        context = trusting() if server == "good" else None
        reader, writer = await asyncio.open_connection("localhost", given(server), ssl=context)
        if server == "midway":
            writer.write(b"STARTTLS")
            assert await reader.readexactly(1) == b"S"
            await writer.start_tls(trusting(), server_hostname="localhost")
        assert writer.get_extra_info("ssl_object").version() == "TLSv1.3"
        writer.write(b"x" * 300_000 + b"\n")
        answer = await reader.read()
        writer.close()
        return answer

    async def both():
        return await asyncio.gather(talk("good"), talk("midway"))

    assert asyncio.run(both()) == [b"X" * 300_000] * 2


def case_a_client_certificate():
    context = trusting()
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(given("key") + given("cert"))
        file.flush()
        context.load_cert_chain(file.name)
    assert shout(connect("picky", context)) == b"TEA"


def case_bad_certificates():
    assert refusal("good", ssl.create_default_context()) == 20
    assert refusal("expired", trusting()) == 10
    assert refusal("misnamed", trusting()) == 62


def case_a_name_that_is_not_checked():
    context = trusting()
    context.check_hostname = False
    assert shout(connect("misnamed", context)) == b"TEA"
    assert refusal("expired", context) == 10
