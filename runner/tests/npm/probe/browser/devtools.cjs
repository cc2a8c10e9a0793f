// A bare client of the DevTools protocol. It starts the browser as Playwright and Puppeteer do.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { setTimeout: sleep } = require("node:timers/promises");

/** For at most `ms`. Returns the first result that is not empty. */
async function poll(look, ms = 20_000) {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(50)) {
    const found = await Promise.resolve().then(look).catch(() => undefined);
    if (found) return found;
  }
  return undefined;
}

function launch(flags = [], program = "/opt/google/chrome/chrome") {
  const child = spawn(program, ["--remote-debugging-pipe", ...flags], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
  const closed = once(child, "close");
  const waiting = new Map();
  const events = [];
  let unread = "";
  child.stdio[4].setEncoding("utf8").on("data", (text) => {
    const whole = (unread + text).split("\0");
    unread = whole.pop();
    for (const message of whole.map((each) => JSON.parse(each))) {
      if (message.id) waiting.get(message.id)?.(message);
      else events.push(message);
    }
  });

  /** `respell` changes the command's text, as a guest that wants to get round its own runtime would. */
  async function send(method, params, sessionId, respell = (text) => text) {
    const id = waiting.size + 1;
    const answer = new Promise((resolve) => waiting.set(id, resolve));
    child.stdio[3].write(`${respell(JSON.stringify({ id, method, params, sessionId }))}\0`);
    const { result, error } = await Promise.race([answer, closed.then(() => ({ error: { message: "it has closed" } }))]);
    if (error) throw new Error(error.message);
    return result;
  }

  async function attach(targetId) {
    const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
    const call = (method, params, respell) => send(method, params, sessionId, respell);
    const handle = async (expression, more) => (await call("Runtime.evaluate", { expression, userGesture: true, ...more })).result;
    const run = async (expression) => (await handle(expression, { awaitPromise: true, returnByValue: true })).value;
    return { targetId, call, handle, run };
  }

  async function open(url, context) {
    const page = await attach((await send("Target.createTarget", { url: "about:blank", ...context })).targetId);
    await page.call("Page.enable");
    const { errorText } = await page.call("Page.navigate", { url });
    if (errorText) throw new Error(errorText);
    await poll(() => page.run("document.readyState === 'complete'"));
    return page;
  }

  const targets = async () => (await send("Target.getTargets", { filter: [{}] })).targetInfos;
  const close = () => send("Browser.close").catch(() => {}).then(() => closed);
  return { child, events, send, attach, open, targets, close };
}

module.exports = { launch, poll };
