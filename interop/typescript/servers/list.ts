// Every server that is tested, in the order of the manual's tables.

import { PYPI_SERVERS } from "./pypi.js";
import { API_SERVERS } from "./with_apis.js";
import { FILES, type Server } from "./server.js";

const official = (name: string): string => `@modelcontextprotocol/server-${name}@2026.8.31`;

/** The table grants the everything server only the host of its own example. */
const README = "https://raw.githubusercontent.com/tea/pot/main/README.md";

const SELF_CONTAINED: Server[] = [
  {
    package: official("memory"),
    isInCi: true,
    calls: [
      ["create_entities", { entities: [{ name: "Thé", entityType: "drink", observations: ["is hot"] }] }, "Thé"],
      ["add_observations", { observations: [{ entityName: "Thé", contents: ["is green"] }] }, "is green"],
      ["add_observations", { observations: [{ entityName: "Coffee", contents: [] }] }, "not found"],
      ["search_nodes", { query: "GREEN" }, "is hot"],
      ["delete_entities", { entityNames: ["Thé"] }, "deleted"],
      ["read_graph", {}, '"entities":[]'],
    ],
  },
  {
    package: official("filesystem"),
    isInCi: true,
    args: [FILES],
    calls: [
      ["read_text_file", { path: `${FILES}/notes/é.md`, tail: 2 }, "Boil"],
      ["edit_file", { path: `${FILES}/notes/é.md`, edits: [{ oldText: "Boil", newText: "Warm" }] }, "+Warm"],
      ["create_directory", { path: `${FILES}/a/` }, "created"],
      ["write_file", { path: `${FILES}/a/b.txt`, content: "one" }, "wrote"],
      ["write_file", { path: `${FILES}/a/b.txt`, content: "two" }, "wrote"],
      ["move_file", { source: `${FILES}/a/b.txt`, destination: `${FILES}/notes/c.txt` }, "moved"],
      ["read_media_file", { path: `${FILES}/notes/c.txt` }, "dHdv"],
      ["search_files", { path: FILES, pattern: "**/*.md" }, "é.md"],
      ["directory_tree", { path: FILES }, "c.txt"],
      ["read_text_file", { path: `${FILES}/none` }, "ENOENT"],
      ["read_text_file", { path: "/etc/passwd" }, "Access denied"],
    ],
  },
  {
    package: official("everything"),
    isInCi: true,
    pages: { [README]: "<p>Tea</p>" },
    calls: [
      ["echo", { message: "é😀" }, "é😀"],
      ["get-sum", { a: 0.1, b: 0.2 }, "0.30000000000000004"],
      ["get-sum", { a: "x" }, "Invalid"],
      ["get-tiny-image", {}, "image/png"],
      ["get-structured-content", { location: "Chicago" }, "humidity"],
      ["trigger-long-running-operation", { duration: 0.2, steps: 2 }, "completed"],
      ["gzip-file-as-resource", { name: "a.gz", data: README }, "application/gzip"],
    ],
  },
  {
    package: official("sequential-thinking"),
    calls: [
      ["sequentialthinking", { thought: "Boil", thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true }, '"thoughtHistoryLength":1'],
      ["sequentialthinking", { thought: "Pour", thoughtNumber: 2, totalThoughts: 2, nextThoughtNeeded: false }, '"thoughtHistoryLength":2'],
    ],
  },
  {
    package: "@eslint/mcp@0.3.13",
    calls: [["lint-files", { filePaths: [`${FILES}/tea.js`] }, "no-unused-vars"]],
  },
  {
    package: "time-mcp@1.0.6",
    calls: [
      ["convert_time", { sourceTimezone: "Asia/Tokyo", targetTimezone: "Europe/Paris", time: "2026-07-01 12:00:00" }, "05:00:00"],
      ["days_in_month", { date: "2028-02-01" }, "29"],
    ],
  },
  {
    package: "@bytebase/dbhub@1.4.0",
    args: ["--demo"],
    calls: [
      ["execute_sql", { sql: "CREATE TABLE pots (name TEXT); INSERT INTO pots VALUES ('thé'); SELECT name, 1.5 AS size FROM pots" }, "thé"],
      ["execute_sql", { sql: "SELECT gender, count(*) AS staff FROM employee GROUP BY 1" }, "staff"],
      ["execute_sql", { sql: "SELECT * FROM kettles" }, "no such table"],
      ["search_objects", { object_type: "table", pattern: "dep%", detail_level: "full" }, "dept_name"],
    ],
  },
];

const REFUSED: Server[] = [
  {
    package: "mcp-server-kubernetes@4.1.7",
    calls: [["kubectl_get", { resourceType: "pods" }, ""]],
    needs: "a child process",
  },
];

export const SERVERS: Server[] = [...SELF_CONTAINED, ...API_SERVERS, ...REFUSED, ...PYPI_SERVERS];
