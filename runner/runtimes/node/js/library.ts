// Node's own modules: finding one, and running those that set up its world.
//
// They reach the system through `internalBinding`, which js/bindings supplies. js/modules has what
// stands for the few that are about things which the sandbox lacks.

import { unsupported } from "./errors.ts";
import { scriptFunction, scriptNames } from "./scripts.ts";

/** Each makes a binding, or the exports of a module. */
export type Factories = Record<string, () => object>;

interface Parts {
  process: object;
  bindings: Factories;
  substitutes: Factories;
}

const BOOTSTRAP = [
  "node",
  "web/exposed-wildcard",
  "web/exposed-window-or-worker",
  "switches/is_main_thread",
  "switches/does_own_process_state",
];

let requireModule: (id: string) => any;
let findBinding: (name: string) => any;

/** What the modules in `internal/per_context` export. */
export const perContext: Record<string, any> = {};

/** One of Node's modules, such as `fs` or `internal/errors`. */
export function library(id: string): any {
  return requireModule(id);
}

export function binding(name: string): any {
  return findBinding(name);
}

/** One of Node's errors, made as its own modules would make it. */
export function nodeError(code: string, ...details: unknown[]): Error {
  return new (library("internal/errors").codes[code])(...details);
}

export function bootstrap({ process, bindings, substitutes }: Parts): void {
  const own: Factories = { ...bindings, builtins: () => builtinsBinding(substitutes) };
  const makeBinding = (name: string): object => {
    if (!Object.hasOwn(own, name)) throw unsupported(`Node's native part \`${name}\``);
    return own[name]();
  };
  const primordials = Object.create(null);
  const { privateSymbols } = makeBinding("util") as { privateSymbols: object };
  for (const name of ["primordials", "domexception", "messageport"]) {
    scriptFunction(`node:internal/per_context/${name}`)(
      perContext,
      primordials,
      privateSymbols,
      makeBinding("symbols"),
    );
  }
  scriptFunction("node:internal/bootstrap/realm")(process, makeBinding, makeBinding, primordials);
  for (const name of BOOTSTRAP) library(`internal/bootstrap/${name}`);
}

function builtinsBinding(substitutes: Factories): object {
  const bundled = scriptNames().filter((name) => name.startsWith("node:"));
  const ids = new Set([...bundled.map((name) => name.slice("node:".length)), ...Object.keys(substitutes)]);
  return {
    builtinIds: [...ids].sort(),
    natives: {},
    config: JSON.stringify({
      target_defaults: {},
      variables: {
        host_arch: "x64",
        target_arch: "x64",
        napi_build_version: "10",
        node_module_version: 137,
        v8_enable_i18n_support: 1,
      },
    }),
    hasCachedBuiltins: (): boolean => true,
    setInternalLoaders(forBindings: typeof findBinding, forModules: typeof requireModule): void {
      findBinding = forBindings;
      requireModule = forModules;
    },
    compileFunction(id: string): Function {
      if (!Object.hasOwn(substitutes, id)) return scriptFunction(`node:${id}`);
      return (_exports: object, _require: Function, module: { exports: object }) =>
        (module.exports = substitutes[id]());
    },
  };
}
