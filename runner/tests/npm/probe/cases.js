// Runs one file of cases. Each states what Node.js does: `node cases.js FILE [URL]` holds them to it.

import { inspect } from "node:util";

export async function runCases(file, url) {
  const { default: cases } = await import(`./cases/${file}.js`);
  const failures = [];
  for (const [name, check] of Object.entries(cases)) {
    try {
      await check(url);
    } catch (error) {
      failures.push(`${name}: ${inspect(error).slice(0, 900)}`);
    }
  }
  if (failures.length > 0) throw new Error(failures.join("\n\n"));
  return `${Object.keys(cases).length} passed`;
}

if (process.argv[1] === import.meta.filename) console.log(await runCases(...process.argv.slice(2)));
