// Servers that drive a browser, in the sandbox and on Node.js, through the official client.
//
//   node main.js fetch|compare|use|measure RUNNER FLAG...
//
// `fetch` needs the registry. The others must have a network namespace of their own, and `use` a display.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { median } from "../servers/checking.js";
import { OTHER, SITE, startSites } from "./site.js";
import { converse, FILES, install, native, run, sandboxed, type Session, setScene, textOf } from "./starting.js";
import { type Server, SERVERS } from "./tours.js";

/** The times in the names of files, and those at which a page logged. */
const TIMES = /\d{4}-\d\d-\d\dT[\d-]+Z|\[ *\d+ms\]/g;

const RUNS = 7;

const step = process.argv[2];
if (step === "fetch") install(SERVERS);
else {
  const strays = await startSites();
  if (step === "compare") await compareAll();
  else if (step === "use") await signInAndComeBack();
  else await measure();
  assert.deepEqual(strays, []);
  process.exit();
}

/** One server's failure fails the run, but does not stop it. */
async function compareAll(): Promise<void> {
  for (const server of SERVERS) {
    await compare(server).catch((error) => {
      console.error(`FAILED: ${server.package}: ${error.message}`);
      process.exitCode = 1;
    });
  }
}

async function compare(server: Server): Promise<void> {
  const tour = (parameters: StdioServerParameters): Promise<Session> => {
    setScene();
    return converse(parameters, (session) => server.tour(session.call, FILES).then(() => session));
  };
  const [theirs, ours] = [await tour(native(server)), await tour(sandboxed(server))];
  assert.deepEqual(ours.tools, theirs.tools);
  assert.deepEqual(ours.tools.filter((tool) => !ours.transcript.some(([called]) => called === tool)), []);
  const steady = ({ transcript }: Session): string[][] =>
    transcript.map(([tool, result]) => [tool, server.measuring?.test(tool) ? "" : textOf(result).replace(TIMES, "")]);
  assert.deepEqual(steady(ours), steady(theirs));
  console.log(`ok: the ${ours.tools.length} tools of ${server.package} answer as on Node.js`);
}

/** With a window. */
async function signInAndComeBack(): Promise<void> {
  const [playwright] = SERVERS;
  setScene();
  run("browser", "clear", playwright.name);
  await converse(sandboxed(playwright), async ({ call, attempt }) => {
    const find = async (name: string): Promise<string> => new RegExp(`(?:button|textbox) "${name}".*?ref=(\\w+)`).exec(await call("browser_snapshot"))![1];
    await call("browser_navigate", { url: `${SITE}/account` }, "Sign in");
    assert.ok(!(await call("browser_evaluate", { function: "() => navigator.userAgent" }, "Chrome")).includes("Headless"));
    await call("browser_type", { target: await find("Name"), text: "Ada" });
    await call("browser_click", { target: await find("Sign in") }, "Welcome, Ada");
    await call("browser_click", { target: await find("Recipe") });
    await call("browser_file_upload", { paths: [join(FILES, "recipe.txt")] });
    await call("browser_wait_for", { text: "Boil the water." });
    await call("browser_take_screenshot", { scale: "css" }, "image/png");

    assert.match(textOf(await attempt("browser_press_key", { key: "Control+v" })), /the user's own clipboard/);
    const highBits = "{ type: 'rawKeyDown', windowsVirtualKeyCode: 0x20056 }";
    const pasting = `async (page) => (await page.context().newCDPSession(page)).send('Input.dispatchKeyEvent', ${highBits})`;
    assert.match(textOf(await attempt("browser_run_code_unsafe", { code: pasting })), /The runner denied/);
    assert.match(textOf(await attempt("browser_run_code_unsafe", { code: "(page) => page.goto('file:///etc/passwd')" })), /only http:/);
    assert.match(textOf(await attempt("browser_navigate", { url: OTHER })), /runner grant playwright .*--allow-host .*:3001/);
  });
  await converse(sandboxed(playwright), ({ call }) => call("browser_navigate", { url: `${SITE}/account` }, "Welcome, Ada"));
  console.log("ok: a client has signed in, uploaded a file and taken a screenshot, and is still signed in after a restart");
}

async function measure(): Promise<void> {
  const version = execFileSync("/usr/lib/chromium/chromium", ["--version"], { encoding: "utf8" }).split(" ").slice(0, 2).join(" ");
  console.log(`Taken with ${version} and Node.js ${process.version}.\n\n| Server | Work | runner | Node.js | The runner's |\n|---|---|--:|--:|--:|`);
  setScene();
  for (const server of SERVERS.filter(({ look }) => look)) {
    const times: [ours: number[], theirs: number[]][] = [];
    // The first two fill the caches.
    for (let count = 0; count < RUNS + 2; count++) times.push([await time(server, uncached(sandboxed(server))), await time(server, native(server))]);
    for (const [index, work] of ["Start to the list of tools", "The first page, with the browser's start", "A later page"].entries()) {
      const [ours, theirs] = [0, 1].map((side) => median(times.slice(2).map((each) => each[side][index])));
      console.log(`| ${server.name} | ${work} | ${ours.toFixed(0)} ms | ${theirs.toFixed(0)} ms | ${(ours / theirs).toFixed(2)}x |`);
    }
  }
}

/** With a setting that is new to it, the runner cannot list the tools from its cache, and so has to start the server. */
function uncached(parameters: StdioServerParameters): StdioServerParameters {
  return { ...parameters, args: [...parameters.args!, `--env=RUN=${Date.now()}`] };
}

async function time(server: Server, parameters: StdioServerParameters): Promise<number[]> {
  // The last browser may still be closing.
  await sleep(1000);
  const moments = [performance.now()];
  await converse(parameters, async ({ call }) => {
    moments.push(performance.now());
    for (let page = 0; page < 6; page++) await server.look!(call).then(() => moments.push(performance.now()));
  });
  const [start, first, ...later] = moments.slice(1).map((moment, index) => moment - moments[index]);
  return [start, first, median(later)];
}
