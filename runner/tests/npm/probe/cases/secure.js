// TLS over TCP. Each case is given the servers' ports and the certificates, as JSON.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import tls from "node:tls";

const withServers = (check) => (json) => check(JSON.parse(json));

function shout(options, line = "tea") {
  const socket = tls.connect({ host: "localhost", ...options });
  socket.write(`${line}\n`);
  return text(socket);
}

export default {
  "from the start": withServers(async ({ good: port, ca }) => {
    const socket = tls.connect({ port, ca, servername: "localhost" });
    await once(socket, "secureConnect");
    const { subject, issuer, subjectaltname, valid_to } = socket.getPeerCertificate();
    assert.deepEqual(
      [socket.authorized, socket.encrypted, socket.getProtocol(), socket.remotePort, socket.alpnProtocol],
      [true, true, "TLSv1.3", port, false],
    );
    assert.deepEqual(
      [subject.CN, issuer.CN, subjectaltname, valid_to],
      ["localhost", "The test's authority", "DNS:localhost", "Jan  1 00:00:00 2100 GMT"],
    );
    socket.write("tea\n");
    assert.equal(await text(socket), "TEA");
  }),

  "much data": withServers(async ({ good: port, ca }) => {
    assert.ok((await shout({ port, ca: [Buffer.from(ca)] }, "x".repeat(3e6))) === "X".repeat(3e6));
  }),

  "an older version": withServers(async ({ good: port, ca }) => {
    const socket = tls.connect({ port, ca, maxVersion: "TLSv1.2" });
    await once(socket, "secureConnect");
    assert.equal(socket.getProtocol(), "TLSv1.2");
    socket.destroy();
  }),

  "begun midway": withServers(async ({ midway, ca }) => {
    const socket = net.connect(midway, "localhost");
    socket.write("STARTTLS");
    assert.equal(String(await once(socket, "data")), "S");
    assert.equal(await shout({ socket, ca }), "TEA");
  }),

  "over a stream that is no socket": withServers(async ({ good, ca }) => {
    const carrier = net.connect(good, "localhost");
    const socket = new Duplex({ read() {}, write: (bytes, _, done) => carrier.write(bytes, done) });
    carrier.on("data", (bytes) => socket.push(bytes));
    assert.equal(await shout({ socket, ca, servername: "localhost" }), "TEA");
    carrier.destroy();
  }),

  "a client certificate": withServers(async ({ picky: port, ca, cert, key }) => {
    assert.equal(await shout({ port, ca, cert, key }), "TEA");
    assert.equal(await shout({ port, secureContext: tls.createSecureContext({ ca, cert, key }) }), "TEA");
    await assert.rejects(shout({ port, ca }));
  }),

  "bad certificates": withServers(async ({ good, expired, misnamed, ca }) => {
    await assert.rejects(shout({ port: good }), { code: "UNABLE_TO_VERIFY_LEAF_SIGNATURE" });
    await assert.rejects(shout({ port: expired, ca }), { code: "CERT_HAS_EXPIRED" });
    await assert.rejects(shout({ port: misnamed, ca }), { code: "ERR_TLS_CERT_ALTNAME_INVALID" });
  }),

  "a check of the name that is the server's own": withServers(async ({ good, misnamed, ca }) => {
    assert.equal(await shout({ port: misnamed, ca, checkServerIdentity: () => undefined }), "TEA");
    await assert.rejects(shout({ port: good, ca, checkServerIdentity: () => new Error("pinned") }), /pinned/);
  }),

  "a fault that is let pass": withServers(async ({ expired: port, ca }) => {
    const socket = tls.connect({ port, ca, rejectUnauthorized: false });
    await once(socket, "secureConnect");
    assert.deepEqual([socket.authorized, socket.authorizationError], [false, "CERT_HAS_EXPIRED"]);
    socket.destroy();
  }),
};
