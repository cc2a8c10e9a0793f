// A runner that a team deploys. The first argument names a step, and all but those that fetch need a network namespace.

import { bringUpLoopback, emptied } from "../servers/server.js";
import { useAsATeam } from "./clients.js";
import { measureCalls, measureIdleCallers } from "./figures.js";
import { Issuer } from "./issuer.js";
import { bake, checkManifests, checkUnit, runImage } from "./kubernetes.js";
import { here } from "./scene.js";
import { fetchServers, measureSearch } from "./search.js";

const issuer = new Issuer();

const STEPS: Record<string, () => Promise<unknown> | void> = {
  "fetch-baked": bake,
  "fetch-searched": fetchServers,
  clients: () => useAsATeam(issuer),
  async manifests() {
    checkUnit();
    const pod = await checkManifests();
    if (process.env.IMAGE) await runImage(process.env.IMAGE, pod);
  },
  async figures() {
    const rows = [["Work", "Measured", "Target"], ["---", "---", "---"], ...(await measureCalls()), ...(await measureIdleCallers()), ...(await measureSearch())];
    console.log(rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n"));
  },
};

const step = process.argv[2];
if (!step.startsWith("fetch")) {
  bringUpLoopback();
  emptied(here());
  await issuer.start();
}
await STEPS[step]();
process.exit(0);
