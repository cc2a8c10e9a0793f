// The runner's table of known servers, as far as the tests go by it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parse } from "smol-toml";
import { nameOf, registryOf, type Server, versionOf } from "./server.js";

/** `known_servers.toml` describes each member. */
export interface Known {
  checked: string;
  cannot?: string;
  with?: string[];
  project?: string;
  folder?: string;
}

export class Table {
  readonly #entries: Record<string, Known | undefined>;

  constructor(file: string) {
    this.#entries = parse(readFileSync(file, "utf8")) as unknown as Record<string, Known>;
  }

  /** Fails unless the table has the version that is tested, and agrees on whether it can work. */
  entryFor(server: Server): Known {
    const name = server.registry === "pypi" ? nameOf(server).toLowerCase().replace(/[._]/g, "-") : nameOf(server);
    const known = this.#entries[`${registryOf(server)}:${name}`];
    assert.ok(known, "the table of known servers has no entry for it");
    assert.ok(known.checked === versionOf(server), `the table's entry was checked against ${known.checked}`);
    if (server.needs) assert.ok(known.cannot, `it needs ${server.needs}, and the table's entry has no \`cannot\``);
    else assert.ok(!known.cannot, `the table says that it cannot work, since ${known.cannot}`);
    return known;
  }
}
