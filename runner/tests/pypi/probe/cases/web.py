"""The standard library's own clients, against the test's server."""

import asyncio
import http.client
import json
import unittest
import urllib.error
import urllib.request
from urllib.parse import urlsplit

URL = ""

check = unittest.TestCase()


def case_a_redirect_is_followed_and_headers_arrive():
    with urllib.request.urlopen(f"{URL}/moved") as response:
        assert (response.url, response.reason, json.load(response)) == (f"{URL}/json", "OK", {"é": 1})
        assert response.headers.get_all("set-cookie") == ["a=1", "b=2"]


def case_long_bodies_go_both_ways():
    assert urllib.request.urlopen(f"{URL}/long", b"x" * 300_000).read() == b"x" * 3_000_000


def case_a_body_of_unknown_length_is_sent_and_received():
    request = urllib.request.Request(f"{URL}/unframed", iter([b"one ", b"two"]), {"X-Name": "value"})
    assert urllib.request.urlopen(request).read() == b"until the end"


def case_errors_and_timeouts_are_the_usual_ones():
    with check.assertRaises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(f"{URL}/none")
    assert caught.exception.code == 404
    caught.exception.close()
    check.assertRaises(TimeoutError, urllib.request.urlopen, f"{URL}/slow", timeout=0.05)


def case_one_connection_serves_several_requests():
    address = urlsplit(URL)
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    connection = kind(address.netloc)
    for method, body in (("HEAD", b""), ("GET", '{"é":1}'.encode()), ("GET", '{"é":1}'.encode())):
        connection.request(method, "/json")
        assert connection.getresponse().read() == body


def case_asyncio_streams_carry_a_request():
    async def main():
        address = urlsplit(URL)
        reader, writer = await asyncio.open_connection(address.hostname, address.port, ssl=address.scheme == "https")
        writer.write(f"GET /json HTTP/1.1\r\nHost: {address.netloc}\r\nConnection: close\r\n\r\n".encode())
        return await reader.read()

    assert asyncio.run(main()).endswith('{"é":1}'.encode())


def case_a_request_arrives_though_its_response_is_never_read():
    address = urlsplit(URL)
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    connection = kind(address.netloc)
    connection.request("POST", "/json", b"left unread")
    connection.close()
