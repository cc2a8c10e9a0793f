// What stands for those of Node's modules that are about things which the sandbox lacks, or does in its own way.

import { translatePeerCertificate } from "../bindings/crypto/general_names.ts";
import { lacking } from "../errors.ts";
import { host } from "../host.ts";
import { type Factories, library } from "../library.ts";
import { requireEsModule, runEntry } from "../loader/esm.ts";
import { process } from "../process.ts";
import { useScript } from "../scripts.ts";
import childProcess from "./child_process.ts";
import FUNCTIONS from "./functions.json";
import tls from "./tls/index.ts";
import workerThreads from "./worker_threads.ts";

/** Packages read these as they load, whether or not they go on to use HTTP/2. */
const PSEUDO_HEADERS = ["authority", "method", "path", "scheme", "status"];

const PUBLIC: Factories = {
  child_process: childProcess,
  cluster: () =>
    Object.assign(new (library("events"))(), {
      isPrimary: true,
      isMaster: true,
      isWorker: false,
      workers: {},
      settings: {},
    }),
  http2: () => ({
    constants: Object.fromEntries(PSEUDO_HEADERS.map((name) => [`HTTP2_HEADER_${name.toUpperCase()}`, `:${name}`])),
    sensitiveHeaders: Symbol("sensitiveHeaders"),
  }),
  inspector: () => ({ url: (): undefined => undefined }),
  tls,
  v8: () => ({
    getHeapStatistics: () => ({
      total_heap_size: host.memorySize(),
      used_heap_size: host.heapSize(),
      heap_size_limit: host.memoryLimit(),
    }),
    startupSnapshot: library("internal/v8/startup_snapshot").namespace,
  }),
  worker_threads: workerThreads,
};

const INTERNAL: Factories = {
  "internal/modules/esm/loader": () => ({
    register: lacking("hooks for ES modules"),
    getOrInitializeCascadedLoader: () => ({
      importSyncForRequire(_module: object, file: string): object {
        const namespace = requireEsModule(file);
        return { wrap: namespace, namespace };
      },
    }),
  }),

  "internal/modules/esm/utils"() {
    const conditions = ["node", "import", "module-sync"];
    return {
      initializeESM(): void {},
      getDefaultConditions: () => conditions,
      getConditionsSet: (given = conditions) => new Set(given),
    };
  },

  "internal/modules/run_main": () => ({
    executeUserEntryPoint(file: string = process.argv[1]): void {
      runEntry(library("module")._resolveFilename(library("path").resolve(file), null, true));
    },
  }),

  "internal/tls/common": () => ({ translatePeerCertificate }),

  "internal/test_runner/runner": () => ({ run: lacking("a child process") }),

  "internal/modules/typescript": () => ({
    stripTypeScriptTypes: (source: string) =>
      useScript<typeof import("../lazy/typescript.ts")>("typescript").stripTypes(source, "source.ts"),
  }),
};

/** Every function that Node's module has and ours lacks is made to say so. */
function completed(name: string, functions: string): object {
  const module: Record<string, unknown> = (PUBLIC[name]?.() as Record<string, unknown>) ?? {};
  for (const key of functions.split(" ")) module[key] ??= lacking(`${key} of node:${name}`);
  return module;
}

export const substitutes: Factories = {
  ...INTERNAL,
  ...Object.fromEntries(Object.entries(FUNCTIONS).map(([name, functions]) => [name, () => completed(name, functions)])),
};
