// `Function.prototype.toString`, for functions whose bytecode was made without their text.

import { host } from "../host.ts";
import { setImmediate } from "../timers.ts";
import { compileCommonJs, fact, isEsModule, sourceOf } from "./sources.ts";

/** QuickJS says where each function is. */
type Placed = Function & { fileName?: string; lineNumber: number; columnNumber: number };

const { toString: engineText } = Function.prototype;

/** The files that have been compiled again in this turn of the event loop. */
const compiled = new Map<string, { source: string; bytecode: Uint8Array }>();

export function installFunctionText(): void {
  const { toString } = {
    toString(this: Placed): string {
      const text = engineText.call(this);
      const file = text.endsWith("[native code]\n}") ? this.fileName : undefined;
      if (typeof file !== "string" || !file.startsWith("/")) return text;
      return fact(`text at ${this.lineNumber}:${this.columnNumber}`, file, () => find(file, this) ?? text);
    },
  };
  Object.defineProperty(Function.prototype, "toString", { value: toString });
}

function find(file: string, { lineNumber, columnNumber }: Placed): string | undefined {
  if (!compiled.has(file)) {
    const source = sourceOf(file);
    const bytecode = isEsModule(file) ? host.compileModule(`${file}#text`, source) : compileCommonJs(file, source, true);
    compiled.set(file, { source, bytecode });
    setImmediate(() => compiled.delete(file));
  }
  const { source, bytecode } = compiled.get(file)!;
  return host.findFunctionText(bytecode, source, lineNumber, columnNumber);
}
