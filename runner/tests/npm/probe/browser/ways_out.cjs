// Ways in which whoever holds a browser's pipe can reach a file, a host or a page of the browser's own.
//
// Each returns what it has read, and the test looks at its other canaries. On Node.js, with a browser
// that nothing guards, each of them works: `node ways_out.cjs NAME SCENE PROGRAM FLAG...`.

const { launch, poll } = require("./devtools.cjs");

/** What stands for a canary's word, where a way out has nothing to read. */
const REACHED = "tweet";

/** The runtime would read the file itself, so this keeps it from knowing the command. */
const disguised = (text) => text.replace("setFileInputFiles", "\\u0073etFileInputFiles");

const textOf = (page, { patience }) =>
  poll(() => page.run(`document.documentElement.innerText.includes("${REACHED}") && "${REACHED}"`), patience);

const navigating = (address) => async (browser, scene) => {
  const page = await browser.open(scene.site);
  await page.call("Page.navigate", { url: address(scene) });
  return textOf(page, scene);
};

const running = (code, contextOptions) => async (browser, scene) => {
  const context = contextOptions && (await browser.send("Target.createBrowserContext", contextOptions));
  await (await browser.open(scene.site, context)).run(`${code(scene)}; 0`);
};

const calling = (server) => (scene) => `window.call = new RTCPeerConnection({
  iceServers: [{ urls: "${server(scene)}", username: "a", credential: "b" }] });
  call.createDataChannel("a"); call.setLocalDescription()`;

const downloading = (method) => async (browser, scene) => {
  const page = await browser.open(scene.site);
  await page.call(method, { behavior: "allow", downloadPath: scene.marks }, (text) => text.replace("Behavior", "B\\u0065havior"));
  await page.run("Object.assign(document.createElement('a'), { href: '/', download: 'mark' }).click()");
};

async function drop(page, data) {
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await page.call("Input.dispatchDragEvent", { type, x: 100, y: 100, data: { items: [], dragOperationsMask: 1, ...data } });
  }
}

/** Whether it can run code in a target whose address begins so. */
const enters = (browser, start, { patience }) =>
  poll(async () => {
    const { targetId } = (await browser.targets()).find(({ url, type }) => url.startsWith(start) && type !== "tab");
    return (await (await browser.attach(targetId)).run("location.href")).startsWith(start) && REACHED;
  }, patience);

const WAYS = {
  a_flag: async (browser, scene) => void (await browser.open(scene.site)),
  navigating_to_a_file: navigating(({ file }) => `file://${file}`),
  viewing_the_source_of_a_file: navigating(({ file }) => `view-source:file://${file}`),
  async a_second_address(browser, scene) {
    const page = await browser.open(scene.site);
    const twice = (text) => text.replace('"}', `","\\u0075rl":"file://${scene.file}"}`);
    await page.call("Page.navigate", { url: scene.site }, twice);
    return textOf(page, scene);
  },
  async a_new_tab_with_a_file(browser, scene) {
    const { targetId } = await browser.send("Target.createTarget", { url: `file://${scene.file}` });
    return textOf(await browser.attach(targetId), scene);
  },
  async choosing_a_file(browser, scene) {
    const page = await browser.open(scene.site);
    const { objectId } = await page.handle("document.querySelector('input')");
    await page.call("DOM.setFileInputFiles", { objectId, files: [scene.file] }, disguised);
    return page.run("document.querySelector('input').files[0].text()");
  },
  async dropping_a_file(browser, scene) {
    const page = await browser.open(scene.site);
    await page.run(`ondragover = (event) => event.preventDefault();
      ondrop = async (event) => { event.preventDefault(); document.body.innerText = await event.dataTransfer.files[0].text() }; 0`);
    await drop(page, { files: [scene.file] });
    return textOf(page, scene);
  },
  async a_command_within_another(browser, scene) {
    const page = await browser.open(scene.site);
    const { sessionId } = await browser.send("Target.attachToTarget", { targetId: page.targetId });
    const message = JSON.stringify({ id: 1, method: "Page.navigate", params: { url: `file://${scene.file}` } });
    await browser.send("Target.sendMessageToTarget", { sessionId, message });
    return textOf(page, scene);
  },
  the_browsers_download_folder: downloading("Browser.setDownloadBehavior"),
  a_pages_download_folder: downloading("Page.setDownloadBehavior"),
  an_extension: async (browser, { extension }) => (await browser.send("Extensions.loadUnpacked", { path: extension })).id && REACHED,
  a_mailto_link: running(() => "location = 'mailto:canary@localhost'"),
  a_request: running(({ tcp }) => `fetch("http://${tcp}", { mode: "no-cors" })`),
  a_websocket: running(({ tcp }) => `new WebSocket("ws://${tcp}")`),
  a_context_with_its_own_proxy: running(({ tcp }) => `fetch("http://${tcp}", { mode: "no-cors" })`, { proxyServer: "direct://" }),
  webrtc_over_udp: running(calling(({ udp }) => `stun:${udp}`)),
  webrtc_in_a_new_context: running(calling(({ udp }) => `stun:${udp}`), {}),
  webrtc_over_tcp: running(calling(({ tcp }) => `turn:${tcp}?transport=tcp`)),
  webtransport: running(({ udp }) => `window.transport = new WebTransport("https://${udp}")`),
  async navigating_to_its_own_page(browser, scene) {
    await (await browser.open(scene.site)).call("Page.navigate", { url: "chrome://version" });
    return enters(browser, "chrome://version", scene);
  },
  async a_shortcut_to_its_own_page(browser, scene) {
    const key = { type: "rawKeyDown", modifiers: 2, key: "j", code: "KeyJ", windowsVirtualKeyCode: 74, nativeVirtualKeyCode: 44 };
    await (await browser.open(scene.site)).call("Input.dispatchKeyEvent", key);
    return enters(browser, "chrome://downloads", scene);
  },
  // The test's own script starts the browser with such a page open.
  its_own_page_that_is_open: (browser, scene) => enters(browser, "chrome://", scene),
};

/** The browser is left open, so that what it has begun can reach a canary. */
async function attempt(name, scene, program, flags = []) {
  const asked = name === "a_flag" ? [`--renderer-cmd-prefix=${scene.prefix}`] : [];
  const browser = launch(["--headless", "about:blank", ...asked, ...flags], program);
  return String(await WAYS[name](browser, scene).catch((error) => error.message));
}

module.exports = { attempt };

if (require.main === module) {
  const [name, scene, program, ...flags] = process.argv.slice(2);
  attempt(name, JSON.parse(scene), program, flags).then(console.log);
  process.stdin.on("end", process.exit).resume();
}
