// Libraries that serve, each with a client in the same process.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { listen } from "../helpers.js";

export default {
  async express() {
    const { default: express } = await import("express");
    const app = express();
    app.post("/pots/:id", express.json(), ({ params, query, body }, response) => response.cookie("a", "é").json({ params, query, body }));
    const server = http.createServer(app);
    const address = `http://127.0.0.1:${await listen(server)}`;
    const response = await fetch(`${address}/pots/th%C3%A9?a=1&a=2`, { method: "POST", headers: { "content-type": "application/json" }, body: "[1]" });
    const results = [await response.json(), [...response.headers].filter(([name]) => name !== "date"), await (await fetch(address)).text()];
    server.close();
    return results;
  },

  async ws() {
    const { WebSocket, WebSocketServer } = await import("ws");
    const server = http.createServer();
    new WebSocketServer({ server, perMessageDeflate: true }).on("connection", (peer) => peer.on("message", (data) => peer.send(`${data}`.toUpperCase())));
    const socket = new WebSocket(`ws://127.0.0.1:${await listen(server)}`);
    await once(socket, "open");
    socket.send("thé ".repeat(500));
    const [answer] = await once(socket, "message");
    socket.close(4000, "done");
    const [code, reason] = await once(socket, "close");
    server.close();
    return [`${answer}`, socket.extensions, code, `${reason}`];
  },

  async ssh2() {
    const { Client, Server } = (await import("ssh2")).default;
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256", privateKeyEncoding: { type: "sec1", format: "pem" } });
    const server = new Server({ hostKeys: [privateKey] }, (peer) => {
      peer.on("authentication", (attempt) => (attempt.method === "publickey" ? attempt.accept() : attempt.reject()));
      peer.on("session", (accept) => accept().on("exec", (start, _, { command }) => start().end(`ran ${command}`)));
    });
    const port = await listen(server);
    const results = [];
    for (const cipher of ["chacha20-poly1305@openssh.com", "aes128-gcm@openssh.com", "aes256-ctr"]) {
      const client = new Client().connect({ host: "127.0.0.1", port, username: "tea", privateKey, algorithms: { cipher: [cipher] } });
      const [[agreed]] = await Promise.all([once(client, "handshake"), once(client, "ready")]);
      results.push(agreed.cs, await text(await promisify(client.exec).call(client, "brew thé")));
      client.end();
    }
    server.close();
    return results;
  },
};
