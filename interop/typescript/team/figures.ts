// What signing in and tracing cost, and what idle callers hold.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { AUDIENCE, tokenFor } from "./issuer.js";
import { GUESTS, type Program, SIGN_IN, call, here, modernCall, startCollector, startRunner } from "./scene.js";

const ECHO = `[guests.echo]\npath = "${join(GUESTS, "echo.wasm")}"`;
const MEMORY = '[guests.memory]\npath = "npm:@modelcontextprotocol/server-memory@2026.8.31"';

const ROUNDS = 5;
const CALLERS = 1000;
const IDLE_SECONDS = 20;

/** Each of these returns rows of the manual's table. */
export async function measureCalls(): Promise<string[][]> {
  const collector = await startCollector();
  const traced = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:4318" };
  const kinds = [{ flags: [], env: {} }, { flags: SIGN_IN, env: {} }, { flags: SIGN_IN, env: traced }];
  const rates: number[][] = kinds.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { flags, env }] of kinds.entries()) {
      const runner = await startRunner(8080, ECHO, [...flags, `--log-dir=${here("logs")}`], env);
      rates[index].push(await callsASecond(flags.length > 0 ? tokenFor("load") : undefined));
      await runner.stop();
    }
  }
  await collector.stop();
  const [plain, signedIn, both] = rates.map((all) => all.sort((a, b) => a - b)[ROUNDS >> 1]);
  const shown = (rate: number): string => `${Math.round(rate).toLocaleString("en")}, or ${Math.round((100 * rate) / plain)}%`;
  return [
    ["Calls a second, with neither sign-in nor tracing", Math.round(plain).toLocaleString("en"), ""],
    ["With sign-in", shown(signedIn), ""],
    ["With sign-in, and every call traced", shown(both), "80% or more"],
  ];
}

export async function measureIdleCallers(): Promise<string[][]> {
  const rows = [];
  for (const [label, config, tool, input] of [["a Rust guest", ECHO, "echo__echo", { text: "a" }], ["an npm server", MEMORY, "memory__read_graph", {}]] as const) {
    const runner = await startRunner(8080, config, [...SIGN_IN, `--caller-timeout=${IDLE_SECONDS}s`, `--log-dir=${here("logs")}`]);
    let next = 0;
    const callInTurn = async (): Promise<void> => {
      while (next < CALLERS) await call(tool, input, tokenFor(`caller-${next++}`));
    };
    await Promise.all([callInTurn(), callInTurn(), callInTurn()]);
    const atOnce = residentMib(runner);
    await sleep(2000 * IDLE_SECONDS);
    rows.push([`1,000 callers, after one call each to ${label}`, `${atOnce} MiB at once, and ${residentMib(runner)} MiB when idle`, "Under 300 MiB when idle"]);
    await runner.stop();
  }
  return rows;
}

async function callsASecond(token?: string): Promise<number> {
  assert.equal(await call("echo__echo", { text: "hello" }, token), "hello");
  const { headers, body } = modernCall("echo__echo", { text: "hello" }, token);
  writeFileSync(here("call.lua"), `wrk.method = "POST"\nwrk.body = [==[${body}]==]\n`);
  const flags = Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
  const { stdout } = await promisify(execFile)("wrk", ["-t1", "-c16", "-d3s", "-s", here("call.lua"), ...flags, AUDIENCE]);
  assert.doesNotMatch(stdout, /Non-2xx|Socket errors/);
  return Number(stdout.match(/Requests\/sec:\s*([\d.]+)/)![1]);
}

/** A page that many instances map counts once. */
function residentMib({ child }: Program): number {
  return Math.round(Number(readFileSync(`/proc/${child.pid}/smaps_rollup`, "utf8").match(/^Pss:\s*(\d+)/m)![1]) / 1024);
}
