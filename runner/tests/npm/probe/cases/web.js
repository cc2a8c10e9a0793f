// Each takes the address of a server that has the pages in `web_page`, in tests/integration/node.rs.

import assert from "node:assert/strict";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

const client = (url) => (url.startsWith("https") ? https : http);

export default {
  async "a page, its status and its headers"(url) {
    const response = await fetch(`${url}/json`);
    assert.deepEqual([response.status, response.statusText, response.ok, response.redirected], [200, "OK", true, false]);
    assert.deepEqual(response.headers.getSetCookie(), ["a=1", "b=2"]);
    assert.deepEqual([await response.clone().json(), await response.text()], [{ é: 1 }, '{"é":1}']);
    await assert.rejects(response.text(), TypeError);
    assert.equal((await fetch(`${url}/none`)).status, 404);
  },
  async "redirects"(url) {
    const followed = await fetch(`${url}/moved`, { method: "POST", body: "dropped" });
    assert.deepEqual([followed.status, followed.url, followed.redirected], [200, `${url}/json`, true]);
    assert.equal((await fetch(`${url}/moved`, { redirect: "manual" })).status, 301);
    await assert.rejects(fetch(`${url}/loop`), { message: "fetch failed" });
  },
  async "compression and a long body"(url) {
    assert.equal(await (await fetch(`${url}/gzip`)).text(), "abc");
    let length = 0;
    for await (const chunk of (await fetch(`${url}/long`)).body) length += chunk.length;
    assert.equal(length, 3_000_000);
  },
  async "more at once than there are connections, with bodies left unread"(url) {
    const responses = await Promise.all(Array.from({ length: 40 }, () => fetch(`${url}/json`)));
    assert.deepEqual([...new Set(responses.map(({ status }) => status))], [200]);
  },
  async "bodies of each kind"(url) {
    const form = new FormData();
    form.append("file", new Blob(["content"], { type: "text/plain" }), "a.txt");
    for (const body of ["x".repeat(300_000), new URLSearchParams({ a: "é" }), form]) {
      assert.equal((await fetch(`${url}/json`, { method: "PUT", body })).status, 200);
    }
  },
  async "aborting"(url) {
    await assert.rejects(fetch(`${url}/slow`, { signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
    await assert.rejects(fetch(`${url}/json`, { signal: AbortSignal.abort() }), { name: "AbortError" });
  },
  async "node:http"(url) {
    const request = client(url).request(`${url}/json`, { method: "POST", auth: "a:b", headers: { "X-Name": "value" } });
    request.write("one ");
    const [response] = await once(request.end("two"), "response");
    assert.deepEqual([response.statusCode, response.headers["set-cookie"], await text(response)], [200, ["a=1", "b=2"], '{"é":1}']);
    const slow = client(url).get(`${url}/slow`, { timeout: 20 });
    await once(slow, "timeout");
    assert.equal((await once(slow.destroy(), "error"))[0].code, "ECONNRESET");
  },
  async "a reason phrase, many headers and raw deflate"(url) {
    const response = await fetch(`${url}/odd`);
    assert.deepEqual([response.statusText, response.headers.get("x-119"), await response.text()], ["Quota Used Up", "119", "abc"]);
    assert.equal((await once(client(url).get(`${url}/odd`), "response"))[0].resume().statusMessage, "Quota Used Up");
  },
  async "headers that go ahead of the body"(url) {
    const expecting = client(url).request(`${url}/json`, { method: "PUT", headers: { expect: "100-continue" } });
    expecting.on("continue", () => expecting.end("awaited"));
    const flushed = client(url).request(`${url}/json`);
    flushed.flushHeaders();
    for (const [response] of await Promise.all([once(expecting, "response"), once(flushed, "response")])) {
      assert.equal(await text(response), '{"é":1}');
    }
    flushed.destroy();
  },
  async "requests that are never answered hold up no other"(url) {
    const stop = new AbortController();
    const unanswered = Array.from({ length: 12 }, () => fetch(`${url}/slow`, { signal: stop.signal }));
    assert.equal((await fetch(`${url}/json`)).status, 200);
    stop.abort();
    await Promise.allSettled(unanswered);
  },
  async "a response and a request that only weak references lead to"(url) {
    const { body } = await fetch(`${url}/long`);
    await new Promise((done) => setTimeout(done, 5));
    assert.equal((await text(body)).length, 3_000_000);
    await assert.rejects(fetch(new Request(`${url}/slow`, { signal: AbortSignal.timeout(20) })), { name: "TimeoutError" });
  },
  async "more long responses left unread than there are connections"(url) {
    for (let count = 0; count < 70; count++) assert.equal((await fetch(`${url}/long`)).status, 200);
  },
  async "no body, a path with quotes, and a response that is cut short"(url) {
    assert.equal((await fetch(`${url}/json`, { method: "DELETE" })).status, 200);
    assert.equal((await once(client(url).get(url, { path: '/json?q="a"' }), "response"))[0].resume().statusCode, 404);
    await assert.rejects(text((await once(client(url).get(`${url}/cut`), "response"))[0]), { message: "aborted" });
  },
  async "a client that looks the name up itself"(url) {
    const { hostname, host, port } = new URL(url);
    const { address } = await lookup(hostname, 4);
    const [response] = await once(client(url).get({ host: address, port, path: "/json", headers: { host }, servername: "localhost" }), "response");
    assert.equal(await text(response), '{"é":1}');
  },
};
