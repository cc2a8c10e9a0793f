// Stacks, and exceptions that nothing catches.

import { internals } from "../internals.ts";
import { type CallSite, callSites, plainStack } from "../language/stacks.ts";
import { sourceOf } from "../loader/sources.ts";
import { onUncaught } from "../process.ts";

type Prepare = (global: object, error: object, sites: CallSite[]) => unknown;

export default function errors(): object {
  return {
    exitCodes: { kNoFailure: 0, kGenericUserError: 1, kInvalidCommandLineArgument: 9, kUnsettledTopLevelAwait: 13 },
    triggerUncaughtException: onUncaught,
    setPrepareStackTraceCallback,
    getErrorSourcePositions,
    noSideEffectsToString: (value: unknown): string =>
      Object(value) === value ? `#<${Object.getPrototypeOf(value)?.constructor?.name ?? "Object"}>` : String(value),
    setEnhanceStackForFatalException(): void {},
    setGetSourceMapErrorSource(): void {},
    setMaybeCacheGeneratedSourceMap(): void {},
    setSourceMapsEnabled(): void {},
  };
}

function setPrepareStackTraceCallback(prepare: Prepare): void {
  let isPreparing = false;
  internals.formatStack = (error, record) => {
    // As in V8, a stack that is read by the code that prepares one has the plain form.
    if (isPreparing) return plainStack(error, record);
    isPreparing = true;
    try {
      return prepare(globalThis, error, callSites(record));
    } finally {
      isPreparing = false;
    }
  };
}

/** `assert.ok` shows the expression that failed. */
function getErrorSourcePositions(error: object): object {
  const [site] = callSites(internals.stackRecord(error) ?? []);
  const file = site?.getFileName();
  const lineNumber = site?.getLineNumber() ?? 1;
  const sourceLine = file?.startsWith("/") ? (sourceOf(file).split("\n")[lineNumber - 1] ?? "") : "";
  // QuickJS gives the place of the call's last argument, and Node wants that of the call.
  const before = sourceLine.slice(0, site?.getColumnNumber() ?? 0);
  const startColumn = [...before.matchAll(/\b(?:assert|ok|strict)\w*\s*\(/g)].at(-1)?.index ?? before.search(/\S|$/);
  return { sourceLine, scriptResourceName: file, lineNumber, startColumn };
}
