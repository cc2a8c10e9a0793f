// All that the runtime does for particular packages, each with its reason.
//
// Each is a building block that many servers share, never a server.

import createBetterSqlite3 from "./addons/better_sqlite3/index.ts";
import { lacking } from "./errors.ts";
import { host } from "./host.ts";
import { library } from "./library.ts";
import { findAddon } from "./loader/addons.ts";

interface SpecialCase {
  /** What `require` and `import` give in place of the package. */
  replacement?: () => unknown;
  /** What stands for its native addon, by the name or the path of that file. */
  addon?: [file: RegExp, make: () => object];
  /** A program that it runs only to see whether that is there, and that Linux usually lacks. */
  looksFor?: string;
  /** Whether it is for HTTP that `net.connect` or `tls.connect` has been given these options. */
  connectsForHttp?: (options: Record<string, any>) => boolean;
}

const SPECIAL_CASES: Record<string, SpecialCase> = {
  // pdf.js makes a `DOMMatrix` of this one's as it loads, even if it is only to read text.
  "@napi-rs/canvas": {
    replacement() {
      const canvas = lacking("a native addon (@napi-rs/canvas)");
      const functions = ["Canvas", "Image", "ImageData", "Path2D", "createCanvas", "loadImage"];
      return {
        ...Object.fromEntries(functions.map((name) => [name, canvas])),
        DOMMatrix: function DOMMatrix(): object {
          return new Proxy({}, { get: canvas, set: canvas });
        },
      };
    },
  },

  // The agents for proxies are built on it, and pass on no sign of `http.Agent`'s.
  "agent-base": { connectsForHttp: (options) => "secureEndpoint" in options },

  // Its addon is SQLite, which we have. Since version 13 it brings one for each platform.
  "better-sqlite3": {
    addon: [/(^|\/)(better_sqlite3|better-sqlite3\/prebuilds\/[\w-]+)\.node$/, createBetterSqlite3],
  },

  // These two search for an addon's file, and would report every place that they had looked in.
  bindings: { replacement: () => findAddon },
  "node-gyp-build": { replacement: () => findAddon },

  // It asks whether this is Windows underneath, each time that it looks for Chrome.
  puppeteer: { looksFor: "wslinfo" },

  // pino's transports run in a worker thread. Their lines go to the log instead.
  "thread-stream": {
    replacement: () =>
      class ThreadStream extends library("events") {
        readonly ready = true;
        write(text: string): boolean {
          return host.writeOutput(2, text);
        }
        flush(done?: () => void): void {
          done?.();
        }
        flushSync(): void {}
        end(): void {}
        ref(): void {}
        unref(): void {}
      },
  },

  // It makes its own connections, for `fetch` too. Servers bundle it, so only its options give it away.
  undici: { connectsForHttp: (options) => "highWaterMark" in options && "localAddress" in options },
};

const ALL = Object.values(SPECIAL_CASES);

const replacements = new Map<string, unknown>();

export function isReplaced(specifier: string): boolean {
  return Object.hasOwn(SPECIAL_CASES, specifier) && SPECIAL_CASES[specifier].replacement !== undefined;
}

export function replacementFor(name: string): any {
  if (!replacements.has(name)) replacements.set(name, SPECIAL_CASES[name].replacement!());
  return replacements.get(name);
}

export function addonFor(file: string): (() => object) | undefined {
  return ALL.find(({ addon }) => addon?.[0].test(file))?.addon![1];
}

export function isOnlyLookedFor(program: string): boolean {
  return ALL.some((special) => special.looksFor === program);
}

export function connectsForHttp(options: Record<string, any>): boolean {
  return ALL.some((special) => special.connectsForHttp?.(options));
}
