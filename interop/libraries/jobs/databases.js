// Drivers of databases. PostgreSQL is real, and the others talk to a few lines that speak their protocol.

import net from "node:net";
import { failureOf, listen } from "../helpers.js";

const MONGO = { reply: 1, query: 2004, message: 2013 };

export default {
  async pg() {
    const { default: pg } = await import("pg");
    const pool = new pg.Pool({ connectionString: process.env.POSTGRES, max: 1 });
    await pool.query("CREATE TEMPORARY TABLE pots (id bigserial, name text UNIQUE, made timestamptz, facts jsonb, photo bytea, sizes numeric[])");
    const insert = () => pool.query("INSERT INTO pots VALUES (DEFAULT, $1, $2, $3, $4, $5) RETURNING *", ["thé 🍵", new Date(1e12), { a: [1] }, Buffer.from([0, 255]), [1.5, null]]);
    const { rows: many } = await pool.query("SELECT n, md5(n::text) FROM generate_series(1, 5000) AS n");
    const results = [(await insert()).rows, many.length, many.at(-1), await failureOf(insert)];
    await pool.end();
    return results;
  },

  async mysql2() {
    const { default: mysql } = await import("mysql2");
    const column = (name, columnType) => ({ catalog: "def", schema: "", table: "", orgTable: "", name, orgName: name, characterSet: 45, columnLength: 255, columnType, flags: 0, decimals: 0 });
    const server = mysql.createServer((peer) => {
      peer.on("error", () => {});
      peer.serverHandshake({ protocolVersion: 10, serverVersion: "8.0.0", connectionId: 1, statusFlags: 2, characterSet: 45, capabilityFlags: 0xf7df, authCallback: (_, done) => done(null) });
      peer.on("query", (sql) => {
        peer.sequenceId = 1;
        peer.writeTextResult([{ sql, n: "7", made: "2001-09-09 01:46:40" }], [column("sql", mysql.Types.VAR_STRING), column("n", mysql.Types.LONG), column("made", mysql.Types.DATETIME)]);
      });
    });
    const client = mysql.createConnection({ host: "127.0.0.1", port: await listen(server._server), user: "tea", password: "pot" }).promise();
    const [rows] = await client.query("SELECT ?, ?, ?", ["th'é", new Date(1e12), Buffer.from([0, 255])]);
    client.destroy();
    server.close();
    return rows;
  },

  async ioredis() {
    const { default: Redis } = await import("ioredis");
    const values = new Map();
    const bulk = (text) => (text === undefined ? "$-1\r\n" : `$${Buffer.byteLength(text)}\r\n${text}\r\n`);
    const commands = { info: () => bulk("loading:0"), set: (key, value) => values.set(key, value) && "+OK\r\n", get: (key) => bulk(values.get(key)) };
    const server = net.createServer((peer) =>
      peer.on("data", (chunk) => {
        for (const command of `${chunk}`.split(/^\*\d+\r\n/m).slice(1)) {
          const [name, ...args] = command.split("\r\n").filter((_, index) => index % 2 === 1);
          peer.write(commands[name.toLowerCase()]?.(...args) ?? `-ERR unknown command '${name}'\r\n`);
        }
      }),
    );
    const redis = new Redis(await listen(server), "127.0.0.1", { protocol: 2 });
    const results = [await redis.pipeline().set("drink", "thé").get("drink").get("none").exec(), await redis.getBuffer("drink"), await failureOf(() => redis.incr("drink"))];
    redis.disconnect();
    server.close();
    return results;
  },

  async mongodb() {
    const { BSON, Decimal128, Long, MongoClient, ObjectId } = await import("mongodb");
    const stored = [];
    function answer(command) {
      if (command.insert) return { n: stored.push(...command.documents) };
      if (command.find) return { cursor: { id: Long.ZERO, ns: "tea.pots", firstBatch: stored } };
      return { ismaster: true, minWireVersion: 0, maxWireVersion: 25 };
    }
    const server = net.createServer((peer) =>
      peer.on("error", () => {}).on("data", (request) => {
        // Only the greeting is in the older form, which names a collection before its document.
        const isGreeting = request.readInt32LE(12) === MONGO.query;
        const body = BSON.serialize({ ok: 1, ...answer(isGreeting ? {} : BSON.deserialize(request.subarray(21))) });
        const head = Buffer.alloc(isGreeting ? 36 : 21);
        head.writeInt32LE(head.length + body.length);
        head.writeInt32LE(request.readInt32LE(4), 8);
        head.writeInt32LE(isGreeting ? MONGO.reply : MONGO.message, 12);
        if (isGreeting) head.writeInt32LE(1, 32);
        peer.write(Buffer.concat([head, body]));
      }),
    );
    const client = await MongoClient.connect(`mongodb://127.0.0.1:${await listen(server)}`);
    const pots = client.db("tea").collection("pots");
    await pots.insertOne({ _id: new ObjectId("0123456789abcdef01234567"), name: "thé", made: new Date(1e12), price: new Decimal128("1.50"), count: 2n ** 60n });
    const found = await pots.find().toArray();
    await client.close();
    server.close();
    return BSON.EJSON.serialize(found, { relaxed: false });
  },
};
