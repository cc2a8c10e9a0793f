// The ways in which a transcript through the runner may differ from a direct one.
// docs/compatibility.md lists the same, under "What differs from a direct connection".

import type { Exchange } from "./client.js";
import type { Message } from "./wire.js";

const isOurs = (item: Message): boolean => /^runner(__|:)/.test(item.uriTemplate ?? item.name);

/** Takes them out of an exchange, and also the times of day, which differ on any two runs. */
export function withoutDifferences(exchange: Exchange): Exchange {
  const steady: Exchange = JSON.parse(JSON.stringify(exchange, withoutTimes));
  const { result } = steady;
  for (const { params } of steady.questions) delete params.elicitationId;
  if (!result) return steady;

  // What only 2026-07-28 has, for a server that does not speak it, and the server's name there.
  for (const key of ["resultType", "ttlMs", "cacheScope"]) delete result[key];
  delete result._meta?.["io.modelcontextprotocol/serverInfo"];
  if (result._meta && Object.keys(result._meta).length === 0) delete result._meta;

  // The runner's own tool and template are added, and a tool that runs only as a task is withheld.
  result.tools &&= result.tools.filter((tool: Message) => !isOurs(tool) && tool.execution?.taskSupport !== "required");
  result.resourceTemplates &&= result.resourceTemplates.filter((template: Message) => !isOurs(template));
  return steady;
}

/** The runner refuses an unknown name itself, in its own words. */
export function isRefusal({ result, error }: Exchange): boolean {
  return error !== undefined || result?.isError === true;
}

function withoutTimes(key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  const text = key === "blob" ? Buffer.from(value, "base64").toString("latin1") : value;
  return text.replace(/\d+:\d\d:\d\d\s[AP]M|\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME");
}
