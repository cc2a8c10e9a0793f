// Runs the file that is its first argument as Node.js would run it. It is no MCP server: the runner reports how it exits.

process.argv.splice(1, 1);
setImmediate(() => require("node:module").runMain());
