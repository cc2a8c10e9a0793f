// The official clients sign in by themselves, approve a call, and go on while a replica is drained.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { AUDIENCE, type Issuer, SCOPE } from "./issuer.js";
import { DEPLOY, GUESTS, PYTHON_CLIENT, Program, SIGN_IN, startCollector, startRunner } from "./scene.js";

const CALLBACK = "http://127.0.0.1:1/callback";
const KINDS = ["v1", "legacy", "auto"] as const;

/** Calls that must succeed before a replica is drained, and again once it has gone. */
const CALLS = 1000;

const CONFIG = `
[guests.echo]
path = "${join(GUESTS, "echo.wasm")}"
[guests.reach]
path = "${join(GUESTS, "reach.wasm")}"
[callers.engineers]
group = "engineers"
scope = "${SCOPE}"
guests = ["*"]
ask-tool = ["count"]`;

type Kind = (typeof KINDS)[number];

class Person {
  /** What the client has asked, and what it will be told. */
  readonly questions: string[] = [];
  action: "accept" | "decline" = "accept";
  #client!: Client | ClientV1;

  async signIn(kind: Kind): Promise<this> {
    const kept: Record<string, any> = {};
    let callback: Promise<URLSearchParams> | undefined;
    const authProvider = {
      redirectUrl: CALLBACK,
      clientMetadata: { redirect_uris: [CALLBACK], token_endpoint_auth_method: "none", application_type: "native" },
      clientInformation: () => kept.client,
      saveClientInformation: (client: unknown) => void (kept.client = client),
      tokens: () => kept.tokens,
      saveTokens: (tokens: unknown) => void (kept.tokens = tokens),
      codeVerifier: () => kept.verifier,
      saveCodeVerifier: (verifier: string) => void (kept.verifier = verifier),
      discoveryState: () => kept.discovery,
      saveDiscoveryState: (state: unknown) => void (kept.discovery = state),
      redirectToAuthorization: (address: URL) => void (callback = browse(address)),
    };
    const [identity, capabilities, url] = [{ name: "team", version: "0" }, { elicitation: {} }, new URL(AUDIENCE)];
    const answer = ({ params }: { params: { message: string } }) => (this.questions.push(params.message), { action: this.action });
    if (kind === "v1") {
      const [refused, client] = [new TransportV1(url, { authProvider }), new ClientV1(identity, { capabilities })];
      await assert.rejects(new ClientV1(identity).connect(refused));
      await refused.finishAuth((await callback!).get("code")!);
      client.setRequestHandler(ElicitRequestSchema, answer);
      await (this.#client = client).connect(new TransportV1(url, { authProvider }));
    } else {
      const options = { capabilities, versionNegotiation: { mode: kind } };
      const [refused, client] = [new StreamableHTTPClientTransport(url, { authProvider }), new Client(identity, options)];
      await assert.rejects(new Client(identity, options).connect(refused));
      await refused.finishAuth(await callback!);
      client.setRequestHandler("elicitation/create", answer);
      await (this.#client = client).connect(new StreamableHTTPClientTransport(url, { authProvider }));
    }
    return this;
  }

  async call(name: string, input: Record<string, unknown> = {}): Promise<string> {
    const { content } = await this.#client.callTool({ name, arguments: input });
    return (content as { text: string }[])[0].text;
  }
}

export async function useAsATeam(issuer: Issuer): Promise<void> {
  const collector = await startCollector("--debug-log=traces", "--debug-log-verbosity=detailed");
  const traced = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:4318", OTEL_BSP_SCHEDULE_DELAY: "100" };
  const replicas = [];
  for (const port of [8081, 8082]) replicas.push(await startRunner(port, CONFIG, [...SIGN_IN, "--require-guests", "--drain-delay=3s"], traced));
  await new Program("haproxy", ["-f", join(DEPLOY, "haproxy.cfg")]).answering("http://127.0.0.1:8080/readyz");

  const people = [];
  for (const [number, kind] of [...KINDS, ...KINDS].entries()) {
    issuer.user = `user-${number}`;
    const person = await new Person().signIn(kind);
    assert.deepEqual([await person.call("reach__count"), await person.call("reach__count")], ["1", "2"]);
    person.action = "decline";
    assert.match(await person.call("reach__count"), /the user declined/);
    assert.deepEqual(person.questions.map((text) => text.includes("Tool: count")), [true, true, true]);
    people.push(person);
  }
  console.log("ok: both TypeScript clients sign in, in both eras, and their users accept and decline a call");
  for (const mode of ["legacy", "auto"]) {
    issuer.user = `python-${mode}`;
    await promisify(execFile)(PYTHON_CLIENT, [join(process.env.PYTHON_SOURCE!, "signing_in.py"), AUDIENCE, mode]);
  }
  console.log("ok: so does the Python client");
  await collector.until(() => ["tools/call reach__count", "subject:python-auto"].every((text) => collector.output.includes(text)));
  console.log("ok: a real collector reads the spans");
  await collector.stop();
  await drainUnderLoad(people, replicas);
}

async function drainUnderLoad(people: Person[], [drained, survivor]: Program[]): Promise<void> {
  let [answered, isOver] = [0, false];
  const keepCalling = async (person: Person): Promise<void> => {
    for (; !isOver; answered++) assert.equal(await person.call("echo__echo", { text: "hello" }), "hello");
  };
  const drain = async (): Promise<void> => {
    await survivor.until(() => answered >= CALLS);
    assert.ok([drained, survivor].every((replica) => replica.output.includes("name=echo__echo")), "the load was not spread");
    assert.equal(await drained.stop(), 0);
    const before = answered;
    await survivor.until(() => answered >= before + CALLS);
    isOver = true;
  };
  await Promise.all([drain(), ...people.flatMap((person) => [keepCalling(person), keepCalling(person)])]);
  console.log(`ok: a replica was drained under load, with the collector gone; all ${answered} calls succeeded, on the same sessions`);
}

/** Follows an address as a browser would, and returns what the issuer sends back to the client. */
async function browse(start: URL): Promise<URLSearchParams> {
  const cookies = new Map<string, string>();
  let address = start;
  while (!address.href.startsWith(CALLBACK)) {
    const response = await fetch(address, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    address = new URL(response.headers.get("location") ?? assert.fail(await response.text()), address);
  }
  return address.searchParams;
}
