// Where libraries look for a browser before they start it.
//
// Whichever of these a server starts, it gets the one that the runner chooses. So a browser is there if
// one is granted. If none is, the runner tells the user, where the library would advise installing one.

import { unsupported } from "../errors.ts";
import { host } from "../host.ts";

const FOLDERS = /^\/(opt|usr|snap|Applications)\/|\/(ms-playwright|puppeteer)\//;
const CHROMIUM =
  /\/((google[- ])?chrome|chromium|msedge|microsoft[- ]edge|headless_shell)([- ](beta|browser|canary|dev|headless-shell|stable|unstable))?$/i;
const OTHERS = /\/ms-playwright\/(firefox|webkit)-.*\/(firefox|pw_run\.sh)$/;

/** For a path at which there is no file. */
export function standsForBrowser(path: unknown): boolean {
  if (typeof path !== "string" || !FOLDERS.test(path)) return false;
  if (OTHERS.test(path)) unsupported("Firefox or WebKit", "have it use Chrome");
  return CHROMIUM.test(path) && host.isBrowserGranted();
}
