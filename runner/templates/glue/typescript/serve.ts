// Stands for `@modelcontextprotocol/server/stdio`: the SDK's own, with our transport.

import { serveStdio as serve } from "@modelcontextprotocol/server/stdio";
import { StdioServerTransport } from "./transport.ts";

export { StdioServerTransport };

export const serveStdio: typeof serve = (factory, options) => serve(factory, { transport: new StdioServerTransport(), ...options });
