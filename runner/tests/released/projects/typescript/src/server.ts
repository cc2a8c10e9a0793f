import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { createServer } from "./tools.ts";

serveStdio(createServer);
