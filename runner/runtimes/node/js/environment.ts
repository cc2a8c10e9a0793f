// `process.env`, and the time zone that follows from it.

import { withCode } from "./errors.ts";
import { host } from "./host.ts";
import { process } from "./process.ts";

type Variables = Record<string | symbol, string>;

export let timeZone = "UTC";

const handler: ProxyHandler<Variables> = {
  set(variables, name, value): boolean {
    // A symbol throws here, as it does in Node.
    const key = `${name as string}`;
    const text = `${value}`;
    if (key !== "") variables[key] = text;
    if (key === "TZ") setTimeZone(text);
    return true;
  },

  defineProperty(variables, name, { value, writable, enumerable, configurable }): boolean {
    if (writable && enumerable && configurable) return handler.set!(variables, name, value, variables);
    const message = "'process.env' only accepts a configurable, writable, and enumerable data descriptor";
    throw withCode(new TypeError(message), "ERR_INVALID_OBJECT_DEFINE_PROPERTY");
  },

  deleteProperty(variables, name): boolean {
    if (name === "TZ") setTimeZone("UTC");
    return delete variables[name];
  },
};

export const env: Record<string, string | undefined> = new Proxy({}, handler);

/** Adds each name that is looked for to `asked`. What it returns ends that, and says whether any code went through them all. */
export function watchVariables(asked: Set<string>): () => boolean {
  let wasListed = false;
  const lookups = ["get", "has", "getOwnPropertyDescriptor"] as const;
  for (const lookup of lookups) {
    handler[lookup] = (variables: object, name: string | symbol): any => {
      if (typeof name === "string") asked.add(name);
      return Reflect[lookup](variables, name);
    };
  }
  handler.ownKeys = (variables) => {
    wasListed = true;
    return Reflect.ownKeys(variables);
  };
  return () => {
    for (const trap of [...lookups, "ownKeys"] as const) delete handler[trap];
    return wasListed;
  };
}

/** The variables in a `.env` file. */
export function parseEnv(content: string): Record<string, string> {
  const assignment =
    /^[ \t]*(?:export[ \t]+)?([^\s=#][^\n=]*?)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|`([^`]*)`|([^\n#]*))/gm;
  const variables = new Map<string, string>();
  for (const [, name, doubleQuoted, quoted, backquoted, bare] of content.replaceAll("\r", "").matchAll(assignment)) {
    variables.set(name, doubleQuoted?.replaceAll("\\n", "\n") ?? quoted ?? backquoted ?? bare.trim());
  }
  return Object.fromEntries([...variables].sort(([one], [other]) => (one < other ? -1 : 1)));
}

function setTimeZone(name: string): void {
  // Of POSIX's rules, Node.js takes only whole hours, as in JST-9.
  const [, sign, hours] = /^[A-Z]{3}([+-]?)0?(\d\d?)$/.exec(name) ?? [];
  const found = host.setTimeZone(
    hours ? `Etc/GMT${sign || "+"}${hours}` : name.replace(/^:/, "").toWellFormed() || "UTC",
  );
  if (found) timeZone = found;
  else process.emitWarning(`TZ is ${name}, which is not a name such as Europe/Paris; the time zone stays ${timeZone}`);
}
