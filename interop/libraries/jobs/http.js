// HTTP clients, against the driver's web server.

import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { digestOf, failureOf } from "../helpers.js";

const { WEB, SECURE_WEB } = process.env;
const JSON_BODY = { drink: "thé 🍵" };

export default {
  async axios() {
    const { default: axios } = await import("axios");
    const client = axios.create({ baseURL: SECURE_WEB, auth: { username: "tea", password: "pot" } });
    return [
      (await client.post("/echo", JSON_BODY, { params: { a: [1, 2] } })).data,
      (await client.get("/redirect")).data,
      (await client.get("/gzip")).data,
      (await client.get("/br")).data,
      (await client.get("/cookies")).headers["set-cookie"],
      digestOf(await buffer((await client.get("/large", { responseType: "stream" })).data)),
      await failureOf(() => client.get("/missing")),
      await failureOf(() => client.get("/never", { timeout: 50 })),
    ];
  },

  async got() {
    const { default: got } = await import("got");
    const client = got.extend({ prefixUrl: SECURE_WEB, retry: { limit: 0 } });
    const redirected = await client("redirect");
    return [
      await client.post("echo", { json: JSON_BODY, searchParams: { a: "é" } }).json(),
      [redirected.body, redirected.redirectUrls, redirected.statusMessage],
      await client("gzip").text(),
      await client("br").text(),
      (await client("cookies")).headers["set-cookie"],
      digestOf(await buffer(client.stream("large"))),
      await failureOf(() => client("missing")),
      await failureOf(() => client("never", { timeout: { request: 50 } })),
    ];
  },

  async "node-fetch"() {
    const { default: fetch } = await import("node-fetch");
    return [
      await (await fetch(`${WEB}/echo`, { method: "PUT", body: Readable.from(["th", "é"]) })).json(),
      (await fetch(`${WEB}/redirect`)).url,
      await (await fetch(`${SECURE_WEB}/gzip`)).text(),
      (await fetch(`${WEB}/cookies`)).headers.raw()["set-cookie"],
      await failureOf(() => fetch(`${WEB}/never`, { signal: AbortSignal.timeout(50) })),
    ];
  },

  async undici() {
    const { Agent, fetch, Pool, request } = await import("undici");
    const cookies = await request(`${SECURE_WEB}/cookies`);
    await cookies.body.dump();
    const pool = new Pool(WEB, { connections: 2 });
    const pooled = await Promise.all([1, 2, 3, 4].map(async (n) => (await pool.request({ method: "POST", path: "/echo", body: `${n}` })).body.json()));
    await pool.close();
    return [
      await (await request(`${WEB}/echo`, { query: { a: [1, 2], b: undefined } })).body.json(),
      cookies.headers["set-cookie"],
      pooled,
      await (await fetch(`${SECURE_WEB}/br`, { dispatcher: new Agent({ keepAliveTimeout: 10 }) })).text(),
      (await fetch(`${WEB}/cookies`)).headers.getSetCookie(),
      await failureOf(() => request(`${WEB}/never`, { headersTimeout: 50 })),
    ];
  },

  async ky() {
    const { default: ky } = await import("ky");
    return [
      await ky.post(`${SECURE_WEB}/echo`, { json: JSON_BODY }).json(),
      await ky(`${WEB}/gzip`).text(),
      digestOf(new Uint8Array(await ky(`${WEB}/large`).arrayBuffer())),
      await failureOf(() => ky(`${WEB}/missing`)),
      await failureOf(() => ky(`${WEB}/never`, { timeout: 50, retry: 0 })),
    ];
  },

  async gaxios() {
    const { request } = await import("gaxios");
    return [
      (await request({ url: `${SECURE_WEB}/echo`, method: "POST", data: JSON_BODY, params: { a: "é" } })).data,
      (await request({ url: `${SECURE_WEB}/gzip` })).data,
      await failureOf(() => request({ url: `${WEB}/missing` })),
    ];
  },

  async superagent() {
    const { default: superagent } = await import("superagent");
    const agent = superagent.agent();
    await agent.get(`${WEB}/cookies`);
    return [
      (await agent.post(`${WEB}/echo`).type("form").send(JSON_BODY)).body,
      (await agent.get(`${SECURE_WEB}/gzip`)).text,
      await failureOf(() => agent.get(`${WEB}/missing`)),
    ];
  },

  async "form-data"() {
    const { default: FormData } = await import("form-data");
    const form = new FormData();
    form.setBoundary("boundary");
    form.append("drink", "thé");
    form.append("file", Buffer.from("Boil"), "notes.txt");
    return text(await new Promise((resolve, reject) => form.submit(`${WEB}/echo`, (error, response) => (error ? reject(error) : resolve(response)))));
  },
};
