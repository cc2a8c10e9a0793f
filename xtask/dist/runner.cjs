#!/usr/bin/env node
// Starts the binary that npm has installed for this system. `runner install` and `runner import` give
// clients that binary's own path, so a server that they start has no Node.js process in front of it.

"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const PACKAGE = `wasi-mcp-runner-${process.platform}-${process.arch}`;

/** @returns {string} */
function findBinary() {
  try {
    return require.resolve(`${PACKAGE}/runner${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`the package ${PACKAGE} is not installed; install it beside wasi-mcp-runner`);
  }
}

/** @param {string} cause @returns {never} */
function fail(cause) {
  console.error(`error: ${cause}`);
  process.exit(2);
}

const runner = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGHUP", "SIGINT", "SIGTERM"])) {
  // Windows tells the runner itself, and there `kill` would give it no time to finish.
  process.on(signal, () => process.platform === "win32" || runner.kill(signal));
}
runner.on("error", (error) => fail(`cannot start the runner: ${error.message}`));
runner.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
