// A small shop on loopback, with one of each thing that the servers' tools work on.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";

/** `import` proposes the first, as a development server's. Nothing grants the second. */
export const [SITE, OTHER] = ["http://localhost:3000", "http://localhost:3001"];

const page = (title: string, body: string): string =>
  `<!doctype html><html lang="en"><meta charset="utf-8"><title>${title}</title><link rel="icon" href="data:,"><h1>${title}</h1>${body}`;

const SHOP = `
  <label>Tea <input id="tea"></label>
  <select aria-label="Size"><option>Cup<option>Pot</select>
  <button onclick="say('Brewing ' + tea.value); console.log('ordered', tea.value); fetch('/price')">Order</button>
  <button onclick="say('Milk: ' + confirm('With milk?'))">Ask</button>
  <input type="file" aria-label="Recipe" onchange="files[0].text().then((text) => say(files[0].name + ': ' + text))">
  <a href="/menu.txt" download>Menu</a>
  <div draggable="true" role="button">Sugar</div>
  <div role="button" ondragover="event.preventDefault()" ondrop="event.preventDefault(); say('Sweetened')">Mug</div>
  <p id="said">Nothing yet</p>
  <script src="/shop.js"></script>`;

const SIGN_IN = `<form method="post"><label>Name <input name="who"></label><button>Sign in</button></form>`;

const FILES: Record<string, [type: string, body: string]> = {
  "/": ["text/html", page("Shop", SHOP)],
  "/about": ["text/html", page("About", "<p>Since teatime.</p>")],
  "/shop.js": ["text/javascript", "function say(words) {\n  said.textContent = words;\n}\nconsole.warn('open');"],
  "/price": ["application/json", '{"pence":95}'],
  "/menu.txt": ["text/plain", "Thé"],
};

/** Returns the paths that `OTHER` is asked for. */
export async function startSites(): Promise<string[]> {
  const strays: string[] = [];
  const other = createServer((request, response) => response.end(String(strays.push(request.url!))));
  for (const [server, url] of [[createServer(answer), SITE] as const, [other, OTHER] as const]) {
    await once(server.listen(Number(new URL(url).port)).unref(), "listening");
  }
  return strays;
}

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method === "POST") {
    response.writeHead(303, { "set-cookie": `${await text(request)}; Max-Age=3600`, location: "/account" }).end();
    return;
  }
  const who = request.headers.cookie?.split("=")[1];
  const account = who ? page(`Welcome, ${who}`, SHOP) : page("Sign in", SIGN_IN);
  const [type, body] = FILES[request.url!] ?? ["text/html", account];
  response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(body);
}
