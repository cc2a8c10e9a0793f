// The bindings that are only facts, or that are about tools which the sandbox has no use for.

import { lacking } from "../errors.ts";
import { host } from "../host.ts";
import { internals } from "../internals.ts";
import type { Factories } from "../library.ts";
import { elapsed } from "../process.ts";
import { ERRORS } from "../system_errors.ts";
import CONSTANTS from "./constants.json";
import cryptoConstants from "./crypto/constants.ts";

const nothing = (): void => {};

const PERMISSIONS = ["addons", "child-process", "fs-read", "fs-write", "inspector", "openssl-store", "wasi", "worker"];

/** Those of Node's flags that are on unless it is told otherwise, and those that its modules expect to find. */
const OPTIONS = {
  ...Object.fromEntries(PERMISSIONS.map((name) => [`--allow-${name}`, false])),
  "--async-context-frame": true,
  "--conditions": [],
  "--deprecation": true,
  "--disable-warning": [],
  "--enable-source-maps": false,
  "--eval": "",
  "--experimental-detect-module": true,
  "--experimental-loader": [],
  "--import": [],
  "--max-http-header-size": 16 << 10,
  "--network-family-autoselection": true,
  "--network-family-autoselection-attempt-timeout": 250,
  // So that a package which has a choice gives its JavaScript.
  "--no-addons": true,
  "--require": [],
  "--require-module": true,
  "--stack-trace-limit": 10,
  "--test-name-pattern": [],
  "--test-reporter": [],
  "--test-reporter-destination": [],
  "--test-skip-pattern": [],
  "--tls-cipher-list": "",
  "--unhandled-rejections": "",
  "--warnings": true,
};

/** In nanoseconds, but for the date of the origin, which is in microseconds. */
const milestones = new Float64Array(8).fill(-1);

export function markTimeOrigin(): void {
  milestones[CONSTANTS.performance.NODE_PERFORMANCE_MILESTONE_TIME_ORIGIN] = host.now() * 1e6;
  milestones[CONSTANTS.performance.NODE_PERFORMANCE_MILESTONE_TIME_ORIGIN_TIMESTAMP] = Date.now() * 1e3;
}

/** Node's tables of constants have no prototype, and cannot be changed. */
function constantsOf(table: object): object {
  const constants = Object.create(null);
  for (const [name, value] of Object.entries(table)) {
    const isTable = typeof value === "object" && value !== null;
    Object.defineProperty(constants, name, { value: isTable ? constantsOf(value) : value, enumerable: true });
  }
  return constants;
}

export const small: Factories = {
  async_context_frame: () => ({
    getContinuationPreservedEmbedderData: internals.getContinuation,
    setContinuationPreservedEmbedderData: internals.setContinuation,
  }),

  config: () => ({
    hasIntl: true,
    hasOpenSSL: true,
    hasInspector: false,
    isDebugBuild: false,
    openSSLIsBoringSSL: false,
    bits: 64,
    getDefaultLocale: () => "en-US",
  }),

  constants: () => ({
    os: constantsOf(CONSTANTS.os),
    fs: constantsOf(CONSTANTS.fs),
    zlib: constantsOf({ ...CONSTANTS.zlib, Z_MAX_CHUNK: Infinity }),
    crypto: constantsOf(cryptoConstants),
    trace: {},
    internal: {},
  }),

  diagnostics_channel: () => ({ subscribers: [], linkNativeChannel: nothing }),

  mksnapshot: () => ({
    isBuildingSnapshotBuffer: [0],
    setSerializeCallback: nothing,
    setDeserializeCallback: nothing,
    setDeserializeMainFunction: nothing,
  }),

  /** js/loader has ES modules run by QuickJS itself. */
  module_wrap: () => ({
    ModuleWrap: lacking("a module of node:vm"),
    createRequiredModuleFacade: withEsModuleMark,
  }),

  options: () => ({
    getCLIOptionsValues: () => OPTIONS,
    getCLIOptionsInfo: () => ({ options: new Map(), aliases: new Map() }),
    getOptionsAsFlags: () => [],
    getEmbedderOptions: () => ({}),
    envSettings: {},
    types: {},
  }),

  performance: () => ({
    constants: CONSTANTS.performance,
    milestones,
    observerCounts: new Uint32Array(8),
    now: elapsed,
    setupObservers: nothing,
    markBootstrapComplete: nothing,
    installGarbageCollectionTracking: nothing,
    removeGarbageCollectionTracking: nothing,
    loopIdleTime: () => 0,
    uvMetricsInfo: lacking("the event loop's metrics"),
    createELDHistogram: lacking("the event loop's metrics"),
    Histogram: lacking("a histogram of perf_hooks"),
  }),

  permission: () => ({}),

  trace_events: () => ({
    available: false,
    trace: nothing,
    isTraceCategoryEnabled: () => false,
    getCategoryEnabledBuffer: () => new Uint8Array(1),
    setTraceCategoryStateUpdateHandler: nothing,
  }),

  tty_wrap: () => ({ isTTY: () => false, TTY: lacking("a terminal") }),

  url_pattern: () => ({ URLPattern: lacking("URLPattern") }),

  uv() {
    const errors = new Map(Object.entries(ERRORS).map(([name, [number, text]]) => [number, [name, text]]));
    return {
      ...Object.fromEntries(Object.entries(ERRORS).map(([name, [number]]) => [`UV_${name}`, number])),
      getErrorMap: () => new Map(errors),
      errname: (number: number) => errors.get(number)?.[0] ?? `Unknown system error ${number}`,
      getErrorMessage: (number: number) => errors.get(number)?.[1] ?? `Unknown system error ${number}`,
    };
  },

  wasm_web_api: () => ({ setImplementation: nothing }),

  worker: () => ({ isMainThread: true, ownsProcessState: true, threadId: 0 }),
};

/** What `require` gives for an ES module with a default export. Its names follow the module's. */
function withEsModuleMark(namespace: any): object {
  const facade = Object.create(null, { [Symbol.toStringTag]: { value: "Module" } });
  for (const name of ["__esModule", ...Object.keys(namespace)].sort()) {
    Object.defineProperty(facade, name, { get: () => name === "__esModule" || namespace[name], enumerable: true });
  }
  return facade;
}
