// The component's `run`. The server is loaded only here, since until now it has no environment.

import process, { start } from "./process.ts";
import { finished } from "./transport.ts";

export const run = {
  async run(): Promise<void> {
    start();
    try {
      await import("guest:server");
      await finished;
    } catch (error) {
      console.error(error, error instanceof Error ? error.stack : "");
      process.exit(1);
    }
    process.exit(0);
  },
};
