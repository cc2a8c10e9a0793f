// A server that listens, and connects to itself.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import os from "node:os";
import { text } from "node:stream/consumers";

/** Runs `use` while the server listens there. */
async function listening(server, place, use) {
  await once(server.listen(...place), "listening");
  try {
    await use(server.address());
  } finally {
    server.closeAllConnections?.();
    await once(server.close(), "close");
  }
}

export default {
  async "a port and a Unix socket echo more than a pipe holds"() {
    const sent = "é".repeat(400_000);
    for (const place of [[0, "127.0.0.1"], [`${os.tmpdir()}/echo-${process.pid}.sock`]]) {
      await listening(net.createServer((socket) => socket.pipe(socket)), place, async (address) => {
        assert.equal(await text(net.connect(address.port ?? address).end(sent)), sent);
      });
    }
  },
  async "a port that is taken"() {
    await listening(net.createServer(), [0], async ({ port }) => {
      assert.equal((await once(net.createServer().listen(port), "error"))[0].code, "EADDRINUSE");
    });
  },
  async "HTTP, by fetch and by node:http"() {
    const server = http.createServer(async (request, response) => response.writeHead(201, "Made").end(request.url + (await text(request))));
    await listening(server, [0], async ({ port }) => {
      const fetched = await fetch(`http://localhost:${port}/a`, { method: "POST", body: "1" });
      assert.deepEqual([fetched.status, fetched.statusText, await fetched.text()], [201, "Made", "/a1"]);
      const [response] = await once(http.get({ port, path: "/b" }), "response");
      assert.equal(await text(response), "/b");
    });
  },
};
