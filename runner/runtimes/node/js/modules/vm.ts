// `vm`, for code that runs in this context. There are no others, so what needs one is not supported.

import { lacking } from "../errors.ts";
import { host } from "../host.ts";

type Options = { filename?: string } | string | undefined;

function compile(code: string, options: Options): Uint8Array {
  const filename = typeof options === "string" ? options : options?.filename;
  return host.compileScript(filename ?? "evalmachine.<anonymous>", code.toWellFormed(), true);
}

class Script {
  readonly #bytecode: Uint8Array;

  constructor(code: string, options?: Options) {
    this.#bytecode = compile(code, options);
  }

  runInThisContext(): unknown {
    return host.runScript(this.#bytecode);
  }
}

const noContext = lacking("a vm context");
Object.assign(Script.prototype, { runInContext: noContext, runInNewContext: noContext });

export default {
  Script,
  runInThisContext: (code: string, options?: Options): unknown => host.runScript(compile(code, options)),
  compileFunction: (body: string, parameters: string[] = [], options?: Options): unknown =>
    host.runScript(compile(`(function (${parameters.join(", ")}) {${body}\n})`, options)),
  isContext: (): boolean => false,
};
