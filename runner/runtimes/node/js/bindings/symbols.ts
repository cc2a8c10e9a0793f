// The keys that Node's modules share with their bindings. No reflection shows a private one.

import { internals } from "../internals.ts";

function madeOnDemand(make: (name: string) => symbol): Record<string, symbol> {
  const made: Record<string, symbol> = Object.create(null);
  return new Proxy(made, { get: (_, name: string) => (made[name] ??= make(name)) });
}

export const symbols = madeOnDemand(Symbol);
export const privateSymbols = madeOnDemand(internals.privateSymbol);
