// For each server, calls that use every tool that it has by default.

import { join } from "node:path";
import { SITE } from "./site.js";

/** Fails unless the call succeeds, and says what is expected. Returns what it says. */
export type Call = (tool: string, input?: Record<string, unknown>, expected?: string) => Promise<string>;

export interface Server {
  name: string;
  package: string;
  args: string[];
  env?: Record<string, string>;
  /** `files` is a granted folder, with `recipe.txt` in it. */
  tour(call: Call, files: string): Promise<void>;
  /** Goes to the shop, and reads it. */
  look?(call: Call): Promise<void>;
  /** The tools whose results have measurements, and so are only looked at for what is expected. */
  measuring?: RegExp;
}

const PLAYWRIGHT: Server = {
  name: "playwright",
  package: "@playwright/mcp@0.0.86",
  args: [],
  measuring: /^browser_network_request$/,

  async look(call) {
    await call("browser_navigate", { url: SITE });
    await call("browser_snapshot", {}, "Order");
  },

  async tour(call, files) {
    await call("browser_navigate", { url: SITE }, "Shop");
    const tree = await call("browser_snapshot");
    const find = (name: string): string => new RegExp(`"${name}".*?ref=(\\w+)`).exec(tree)![1];
    const says = (text: string): Promise<string> => call("browser_wait_for", { text });
    const recipe = [join(files, "recipe.txt")];

    await call("browser_fill_form", { fields: [{ name: "Tea", type: "textbox", target: find("Tea"), value: "Oo" }] });
    await call("browser_type", { target: find("Tea"), text: "Oolong" });
    await call("browser_press_key", { key: "!" });
    await call("browser_select_option", { target: find("Size"), values: ["Pot"] });
    await call("browser_hover", { target: find("Order") });
    await call("browser_click", { target: find("Order") });
    await call("browser_evaluate", { function: "() => said.textContent" }, "Brewing Oolong!");
    await call("browser_console_messages", { level: "info" }, "ordered Oolong!");
    const requests = await call("browser_network_requests", { static: true }, "/price");
    await call("browser_network_request", { index: Number(/(\d+)\..*price/.exec(requests)![1]), part: "response-body" }, "95");
    await call("browser_find", { text: "Brewing" }, "Oolong");
    await call("browser_drag", { startTarget: find("Sugar"), endTarget: find("Mug") });
    await says("Sweetened");
    await call("browser_drop", { target: find("Mug"), paths: recipe });
    await call("browser_click", { target: find("Ask") }, "With milk?");
    await call("browser_handle_dialog", { accept: true });
    await says("Milk: true");
    await call("browser_click", { target: find("Recipe") });
    await call("browser_file_upload", { paths: recipe });
    await says("recipe.txt: Boil the water.");
    await call("browser_click", { target: find("Menu") }, "Downloaded file menu.txt");
    await call("browser_resize", { width: 800, height: 600 });
    await call("browser_emulate_media", { colorScheme: "dark" });
    await call("browser_take_screenshot", { scale: "css" }, "image/png");
    await call("browser_run_code_unsafe", { code: "(page) => page.title()" }, "Shop");
    await call("browser_navigate", { url: `${SITE}/about` });
    await call("browser_navigate_back", {}, "Shop");
    await call("browser_tabs", { action: "new", url: `${SITE}/about` }, "About");
    await call("browser_close");
    await call("browser_navigate", { url: SITE }, "Shop");
  },
};

const DEVTOOLS: Server = {
  name: "devtools",
  package: "chrome-devtools-mcp@1.13.0",
  args: ["--headless", "--no-usage-statistics", "--no-performance-crux"],
  env: { CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1" },
  measuring: /^(get_network_request|lighthouse|performance)/,

  async look(call) {
    await call("navigate_page", { pageId: 1, url: SITE });
    await call("take_snapshot", { pageId: 1 }, "Order");
  },

  async tour(anywhere, files) {
    const call: Call = (tool, input, expected) => anywhere(tool, { pageId: 1, ...input }, expected);
    await anywhere("list_pages", {}, "about:blank");
    await call("navigate_page", { url: SITE }, "Successfully");
    const tree = await call("take_snapshot");
    const find = (name: string): string => new RegExp(`uid=(\\w+) (?!StaticText)\\w+ "${name} ?"`).exec(tree)![1];

    await call("fill_form", { elements: [{ uid: find("Size"), value: "Pot" }] });
    await call("fill", { uid: find("Tea"), value: "Oo" });
    await call("type_text", { text: "long" });
    await call("press_key", { key: "!" });
    await call("hover", { uid: find("Order") });
    await call("click", { uid: find("Order") });
    await call("evaluate_script", { function: "() => said.textContent" }, "Brewing Oolong!");
    const messages = await call("list_console_messages", {}, "ordered Oolong!");
    await call("get_console_message", { msgid: Number(/msgid=(\d+).*open/.exec(messages)![1]) }, "shop.js");
    const requests = await call("list_network_requests", {}, "/price");
    await call("get_network_request", { reqid: Number(/reqid=(\d+).*price/.exec(requests)![1]) }, '"pence":95');
    await call("get_css_styles", { uid: find("Order") });
    await call("drag", { from_uid: find("Sugar"), to_uid: find("Mug") });
    await call("click", { uid: find("Ask") }, "With milk?");
    await call("handle_dialog", { action: "accept" });
    await call("upload_file", { uid: find("Recipe"), filePaths: [join(files, "recipe.txt")] });
    await call("wait_for", { text: ["recipe.txt: Boil the water."] });
    await call("resize_page", { width: 800, height: 600 });
    await call("emulate", { colorScheme: "dark", geolocation: "51,0" });
    await call("take_screenshot", {}, "image/png");
    await call("set_logpoints", { logpoints: [`${SITE}/shop.js:2 words`] });
    await call("set_logpoints", { logpoints: [] });
    await anywhere("new_page", { url: `${SITE}/about`, isolatedContext: "other" }, "/about");
    await call("select_page", { bringToFront: true });
    await call("close_page", { pageId: 2 });
    await call("take_heapsnapshot", { filePath: join(files, "shop.heapsnapshot") }, "saved");
    await call("screencast_start", { filePath: join(files, "shop.mp4") });
    await call("screencast_stop");
    await call("performance_start_trace", { reload: true, autoStop: false });
    await call("evaluate_script", { function: "() => new Promise((done) => new PerformanceObserver(() => done(1)).observe({ type: 'largest-contentful-paint', buffered: true }))" });
    await call("performance_stop_trace", {}, "LCP");
    await call("performance_analyze_insight", { insightSetId: "NAVIGATION_0", insightName: "LCPBreakdown" }, "LCP");
    await call("lighthouse_audit", {}, "Accessibility:");
  },
};

const PUPPETEER: Server = {
  name: "puppeteer",
  package: "@modelcontextprotocol/server-puppeteer@2025.5.12",
  args: [],
  // It opens a window unless it is told this.
  env: { PUPPETEER_LAUNCH_OPTIONS: '{"headless":true}' },

  async tour(call) {
    await call("puppeteer_navigate", { url: SITE });
    await call("puppeteer_fill", { selector: "#tea", value: "Oolong" });
    await call("puppeteer_select", { selector: "select", value: "Pot" });
    await call("puppeteer_hover", { selector: "button" });
    await call("puppeteer_click", { selector: "button" });
    await call("puppeteer_evaluate", { script: "said.textContent" }, "Brewing Oolong");
    await call("puppeteer_screenshot", { name: "shop" }, "image/png");
  },
};

export const SERVERS: Server[] = [PLAYWRIGHT, DEVTOOLS, PUPPETEER];
