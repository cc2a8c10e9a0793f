// Real databases that take nothing but TLS. Their programs must be on the PATH.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import dns from "dns-packet";
import { AS_USER, createDatabase } from "../servers/postgres.js";
import { emptied } from "../servers/server.js";
import { AUTHORITY, CERTIFICATE, here, KEY, PASSWORD, PUBLIC_ADDRESS } from "./scene.js";

export const DATABASE_HOST = "db.hosted.example";

/** It has no address, only the records that lead to `DATABASE_HOST`. */
export const CLUSTER = "cluster.hosted.example";

const running: ChildProcess[] = [];
process.on("exit", () => running.forEach((server) => server.kill("SIGKILL")));

export async function startPostgres(): Promise<void> {
  const folder = createDatabase(emptied(here("postgres")), PASSWORD);
  writeFileSync(`${folder}/pg_hba.conf`, "hostssl all all all scram-sha-256\n");
  const secure = ["--ssl=on", `--ssl_cert_file=${CERTIFICATE}`, `--ssl_key_file=${KEY}`];
  await start("ready to accept connections", "postgres", "-D", folder, "-k", "", "-h", PUBLIC_ADDRESS, ...secure);
}

export async function startMysql(): Promise<void> {
  const common = ["--no-defaults", `--datadir=${here("mysql")}`];
  execFileSync("unshare", [...AS_USER, "mysqld", ...common, "--initialize-insecure"], { stdio: "pipe" });
  writeFileSync(here("users.sql"), `create database pot;\ncreate user tea identified by '${PASSWORD}';\ngrant all on *.* to tea;\n`);
  const secure = ["--require-secure-transport=ON", `--ssl-ca=${AUTHORITY}`, `--ssl-cert=${CERTIFICATE}`, `--ssl-key=${KEY}`];
  await start("port: 3306", "mysqld", ...common, `--init-file=${here("users.sql")}`, "--mysqlx=OFF", "--socket=mysql.sock", ...secure);
}

export async function startMongo(): Promise<void> {
  writeFileSync(here("both.pem"), [KEY, CERTIFICATE].map((file) => readFileSync(file, "utf8")).join(""));
  const secure = ["--tlsMode=requireTLS", `--tlsCertificateKeyFile=${here("both.pem")}`, `--tlsCAFile=${AUTHORITY}`, "--tlsAllowConnectionsWithoutCertificates"];
  await start("Waiting for connections", "mongod", `--dbpath=${emptied(here("mongo"))}`, `--bind_ip=${PUBLIC_ADDRESS}`, "--nounixsocket", ...secure);
  await startNameServer();
}

export async function startValkey(): Promise<void> {
  const secure = ["--port", "0", "--tls-port", "6379", "--tls-cert-file", CERTIFICATE, "--tls-key-file", KEY, "--tls-auth-clients", "no"];
  await start("Ready to accept connections", "valkey-server", "--save", "", "--requirepass", PASSWORD, ...secure);
}

async function start(ready: string, ...command: string[]): Promise<void> {
  const server = spawn("unshare", [...AS_USER, ...command], { stdio: ["ignore", "pipe", "pipe"] });
  running.push(server);
  let log = "";
  await new Promise((resolve) => {
    for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk) => (log += chunk).includes(ready) && resolve(undefined));
    server.on("close", resolve);
  });
  assert.ok(log.includes(ready), log);
}

async function startNameServer(): Promise<void> {
  const records: dns.Answer[] = [
    { type: "SRV", name: `_mongodb._tcp.${CLUSTER}`, data: { target: DATABASE_HOST, port: 27017 } },
    { type: "TXT", name: CLUSTER, data: "authSource=admin" },
  ];
  const socket = createSocket("udp4", (packet, { address, port }) => {
    const { id, questions = [] } = dns.decode(packet);
    const answers = records.filter(({ type, name }) => type === questions[0].type && name === questions[0].name.toLowerCase());
    socket.send(dns.encode({ id, type: "response", flags: dns.RECURSION_AVAILABLE, questions, answers }), port, address);
  });
  await once(socket.bind(53, "127.0.0.1").unref(), "listening");
}
