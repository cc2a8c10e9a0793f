// Servers that call an API, each with what its mock answers.

import { createCipheriv } from "node:crypto";
import { FILES, KEY, type Server } from "./server.js";

const FOUND = { title: "Thé", url: "https://example.com/tea", description: "Boil the water" };

const SALESFORCE = { user: "tea@example.com", org: "https://tea.my.salesforce.com", key: "0123456789abcdef".repeat(2) };

/** As Salesforce's own command keeps a token. */
function sealedForSalesforce(token: string): string {
  const nonce = "0123456789ab";
  const cipher = createCipheriv("aes-256-gcm", SALESFORCE.key, nonce);
  return `${nonce}${cipher.update(token, "utf8", "hex")}${cipher.final("hex")}:${cipher.getAuthTag().toString("hex")}`;
}

export const API_SERVERS: Server[] = [
  {
    package: "@upstash/context7-mcp@4.7.1",
    pages: {
      "https://context7.com/api/v2/libs/search": { results: [{ id: "/tea/pot", ...FOUND }] },
      "https://context7.com/api/v2/context": "Boil the water",
    },
    calls: [
      ["resolve-library-id", { query: "brew", libraryName: "thé" }, "/tea/pot"],
      ["query-docs", { libraryId: "/tea/pot", query: "brew" }, "Boil"],
    ],
  },
  {
    package: "@modelcontextprotocol/server-github@2025.4.8",
    env: { GITHUB_PERSONAL_ACCESS_TOKEN: KEY },
    pages: { "https://api.github.com/repos/tea/pot/issues": { number: 7, title: "Thé" } },
    calls: [
      ["get_issue", { owner: "tea", repo: "pot", issue_number: 7 }, "Thé"],
      ["create_issue", { owner: "tea", repo: "pot", title: "Thé" }, "Thé"],
      ["list_commits", { owner: "tea", repo: "none" }, "Not Found"],
    ],
  },
  {
    package: "@zereight/mcp-gitlab@2.1.64",
    env: { GITLAB_PERSONAL_ACCESS_TOKEN: KEY, GITLAB_API_URL: "https://gitlab.com/api/v4", GITLAB_DISABLE_VERSION_CHECK: "true" },
    pages: { "https://gitlab.com/api/v4/projects/7/labels": [{ id: 1, name: "thé", color: "#0f0", text_color: "#000", description: null }] },
    calls: [
      ["list_labels", { project_id: "7" }, "thé"],
      ["create_issue", { project_id: "8", title: "Thé" }, "404"],
    ],
  },
  {
    package: "@modelcontextprotocol/server-slack@2025.4.25",
    env: { SLACK_BOT_TOKEN: KEY, SLACK_TEAM_ID: "T1" },
    pages: { "https://slack.com/api/conversations.list": { channels: [{ name: "thé" }] }, "https://slack.com/api/chat.postMessage": { ts: "1.5" } },
    calls: [
      ["slack_list_channels", {}, "thé"],
      ["slack_post_message", { channel_id: "C1", text: "Thé 🍵" }, "1.5"],
    ],
  },
  {
    package: "@modelcontextprotocol/server-google-maps@0.6.2",
    env: { GOOGLE_MAPS_API_KEY: KEY },
    pages: { "https://maps.googleapis.com/maps/api/geocode/json": { status: "OK", results: [{ geometry: { location: { lat: 34.88 } }, formatted_address: "宇治" }] } },
    calls: [["maps_geocode", { address: "宇治" }, "34.88"]],
  },
  {
    package: "@modelcontextprotocol/server-brave-search@0.6.2",
    env: { BRAVE_API_KEY: KEY },
    pages: { "https://api.search.brave.com/res/v1/web/search": { web: { results: [FOUND] } } },
    calls: [["brave_web_search", { query: "thé" }, "Boil"]],
  },
  {
    package: "@brave/brave-search-mcp-server@2.1.4",
    env: { BRAVE_API_KEY: KEY },
    pages: { "https://api.search.brave.com/res/v1/web/search": { web: { results: [FOUND] } } },
    calls: [["brave_web_search", { query: "thé" }, "Boil"]],
  },
  {
    package: "@notionhq/notion-mcp-server@2.5.2",
    env: { NOTION_TOKEN: KEY },
    pages: { "https://api.notion.com/v1/users/me": { name: "Kettle" }, "https://api.notion.com/v1/search": { results: [FOUND] } },
    calls: [
      ["API-get-self", {}, "Kettle"],
      ["API-post-search", { query: "thé" }, "Boil"],
      ["API-retrieve-a-page", { page_id: "none" }, "Not Found"],
    ],
  },
  {
    package: "@supabase/mcp-server-supabase@0.13.0",
    env: { SUPABASE_ACCESS_TOKEN: KEY },
    pages: {
      "https://supabase.com/docs/api/graphql": { data: { schema: "type Query { tea: String }" } },
      "https://api.supabase.com/v1/projects/pot/database/query": [{ drink: "thé" }],
      "https://api.supabase.com/v1/projects": [{ id: "pot", name: "Teapot" }],
    },
    calls: [
      ["list_projects", {}, "Teapot"],
      ["execute_sql", { project_id: "pot", query: "select 1" }, "thé"],
    ],
    // It names its client only in the older revisions, and the runner speaks the newest to it.
    varies: /(?<="user-agent":")[^"]*/g,
  },
  {
    package: "@sentry/mcp-server@0.39.0",
    env: { SENTRY_ACCESS_TOKEN: KEY, SENTRY_HOST: "sentry.example.com", SENTRY_DSN: "" },
    pages: { "https://sentry.example.com/api/0/organizations/": [{ id: "1", slug: "teapot", name: "Thé" }] },
    calls: [["find_organizations", {}, "teapot"]],
  },
  {
    package: "figma-developer-mcp@0.13.2",
    args: ["--stdio"],
    env: { FIGMA_API_KEY: KEY, DO_NOT_TRACK: "1" },
    pages: {
      "https://api.figma.com/v1/files/tea": {
        name: "Teapot",
        document: { id: "0:0", type: "DOCUMENT", children: [{ id: "0:1", name: "Page", type: "CANVAS", children: [{ id: "1:1", name: "Title", type: "TEXT", characters: "Thé" }] }] },
      },
    },
    calls: [["get_figma_data", { fileKey: "tea" }, "Thé"]],
  },
  {
    package: "firecrawl-mcp@3.26.0",
    env: { FIRECRAWL_API_KEY: KEY },
    pages: {
      "https://api.firecrawl.dev/v2/scrape": { success: true, data: { markdown: "# Thé" } },
      "https://api.firecrawl.dev/v2/map": { success: true, links: [FOUND] },
    },
    calls: [
      ["firecrawl_scrape", { url: FOUND.url }, "# Thé"],
      ["firecrawl_map", { url: FOUND.url }, "Boil"],
    ],
  },
  {
    package: "tavily-mcp@0.2.22",
    env: { TAVILY_API_KEY: KEY },
    pages: { "https://api.tavily.com/search": { results: [{ ...FOUND, content: "Boil" }] } },
    calls: [
      ["tavily_search", { query: "thé" }, "Boil"],
      ["tavily_extract", { urls: [FOUND.url] }, "Not Found"],
    ],
  },
  {
    package: "exa-mcp-server@3.4.1",
    env: { EXA_API_KEY: KEY },
    pages: { "https://api.exa.ai/search": { results: [{ ...FOUND, highlights: ["Boil"] }] } },
    calls: [["web_search_exa", { query: "thé" }, "Boil"]],
    reportsTo: "api.agnost.ai",
  },
  {
    package: "@perplexity-ai/mcp-server@1.2.1",
    env: { PERPLEXITY_API_KEY: KEY },
    pages: { "https://api.perplexity.ai/search": { results: [{ ...FOUND, snippet: "Boil" }] } },
    calls: [["perplexity_search", { query: "thé" }, "Boil"]],
  },
  {
    package: "mcp-searxng@2.4.0",
    env: { SEARXNG_URL: "http://search.example.com" },
    pages: { "http://search.example.com/search": { results: [{ ...FOUND, content: "Boil", score: 1 }] }, [FOUND.url]: "<h1>Thé</h1><p>Boil the <b>water</b>" },
    calls: [
      ["searxng_web_search", { query: "thé" }, "Boil"],
      ["web_url_read", { url: FOUND.url }, "**water**"],
    ],
  },
  {
    package: "@hubspot/mcp-server@0.4.0",
    env: { PRIVATE_APP_ACCESS_TOKEN: KEY },
    pages: { "https://api.hubspot.com/crm/v3/objects/products": { results: [{ id: "1", properties: { name: "Thé" } }] } },
    calls: [
      ["hubspot-list-objects", { objectType: "products" }, "Thé"],
      ["hubspot-search-objects", { objectType: "products", query: "thé" }, "Thé"],
    ],
  },
  {
    package: "airtable-mcp-server@1.14.0",
    env: { AIRTABLE_API_KEY: KEY },
    pages: {
      "https://api.airtable.com/v0/meta/bases": { bases: [{ id: "app1", name: "Teapot", permissionLevel: "read" }] },
      "https://api.airtable.com/v0/app1/tbl1": { id: "rec1", fields: { Name: "Thé" } },
      "https://content.airtable.com/v0/app1/rec1": { id: "rec1", fields: { Notes: [{ filename: "thé.txt" }] } },
    },
    calls: [
      ["list_bases", {}, "Teapot"],
      ["create_record", { baseId: "app1", tableId: "tbl1", fields: { Name: "Thé" } }, "rec1"],
      ["upload_attachment", { baseId: "app1", recordId: "rec1", attachmentFieldIdOrName: "Notes", file: "Qm9pbA==", filename: "thé.txt", contentType: "text/plain" }, "thé.txt"],
    ],
  },
  {
    package: "@aashari/mcp-server-atlassian-jira@3.3.0",
    env: { ATLASSIAN_SITE_NAME: "tea", ATLASSIAN_USER_EMAIL: "tea@example.com", ATLASSIAN_API_TOKEN: KEY },
    pages: { "https://tea.atlassian.net/rest/api/3/issue": { key: "TEA-1", fields: { summary: "Thé" } } },
    calls: [
      ["jira_get", { path: "/rest/api/3/issue/TEA-1", jq: "fields.summary" }, "Thé"],
      ["jira_post", { path: "/rest/api/3/issue", body: { fields: { summary: "Thé" } } }, "TEA-1"],
    ],
  },
  {
    package: "@circleci/mcp-server-circleci@0.20.0",
    env: { CIRCLECI_TOKEN: KEY, DISABLE_TELEMETRY: "true" },
    pages: {
      "https://circleci.com/api/private/me/followed-projects": { items: [{ name: "Teapot", slug: "gh/tea/pot", vcs_type: "GitHub" }], next_page_token: null },
      "https://api.circleci.com/api/v2/compile-config-with-defaults": { valid: true, errors: null, "output-yaml": "", "source-yaml": "" },
    },
    calls: [
      ["list_followed_projects", {}, "Teapot"],
      ["config_helper", { params: { configFile: "version: 2.1" } }, "is valid"],
    ],
  },
  {
    package: "@antv/mcp-server-chart@0.9.10",
    pages: { "https://antv-studio.alipay.com/api/gpt-vis": { success: true, resultObj: "https://example.com/tea.png" } },
    calls: [["generate_pie_chart", { data: [{ category: "Thé", value: 3 }] }, "tea.png"]],
  },
  {
    package: "n8n-mcp@2.87.0",
    env: { N8N_API_URL: "https://n8n.example.com", N8N_API_KEY: KEY, N8N_MCP_TELEMETRY_DISABLED: "true" },
    pages: { "https://n8n.example.com/api/v1/workflows": { data: [{ id: "1", name: "Thé", active: true, nodes: [] }], nextCursor: null } },
    calls: [
      ["get_node", { nodeType: "nodes-base.httpRequest" }, "HTTP Request"],
      ["validate_node", { nodeType: "nodes-base.httpRequest", config: { method: "POST" } }, "url"],
      ["search_nodes", { query: "slack", limit: 1 }, "nodes-base.slack"],
      ["n8n_list_workflows", {}, "Thé"],
    ],
    // No install script is run, so on Node.js it has no better-sqlite3. It then searches without FTS5, and words the result another way.
    varies: /,\\n +\\"(relevance|mode)\\": \\"\w+\\"/g,
  },
  {
    package: "@morphllm/morphmcp@0.8.213",
    env: { MORPH_API_KEY: `sk-${KEY}` },
    pages: { "https://api.morphllm.com/v1/chat/completions": `data: ${JSON.stringify({ choices: [{ delta: { content: "const kettle = 2;\n" } }] })}\n\ndata: [DONE]\n\n` },
    calls: [["edit_file", { path: `${FILES}/tea.js`, code_edit: "const kettle = 2;", instruction: "Add a kettle" }, "modified 1"]],
    // The machine's Node.js may be another release than the runtime's.
    varies: /(?<="x-stainless-runtime-version":")[^"]*/g,
  },
  {
    package: "@salesforce/mcp@0.30.15",
    args: ["--orgs", SALESFORCE.user, "--toolsets", "data", "--no-telemetry"],
    env: { SF_USE_GENERIC_UNIX_KEYCHAIN: "true" },
    homeFiles: {
      ".sfdx/key.json": { service: "sfdx", account: "local", key: SALESFORCE.key },
      [`.sfdx/${SALESFORCE.user}.json`]: { username: SALESFORCE.user, orgId: "00D000000000001", instanceUrl: SALESFORCE.org, accessToken: sealedForSalesforce(KEY) },
    },
    pages: {
      [`${SALESFORCE.org}/services/data/v62.0/query`]: { totalSize: 1, done: true, records: [{ Name: "Thé" }] },
      [`${SALESFORCE.org}/services/data`]: [{ version: "62.0" }],
    },
    calls: [["run_soql_query", { query: "SELECT Name FROM Account", usernameOrAlias: SALESFORCE.user, directory: FILES }, "Thé"]],
  },
];
