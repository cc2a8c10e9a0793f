// The servers from PyPI, each with what its mock answers.

import { FILES, KEY, PRIVATE_HOST, PUBLIC_HOST, type Server } from "./server.js";

const FASTMCP = { FASTMCP_CHECK_FOR_UPDATES: "off" };
const AWS = { AWS_ACCESS_KEY_ID: KEY, AWS_SECRET_ACCESS_KEY: KEY, AWS_REGION: "us-east-1", AWS_EC2_METADATA_DISABLED: "true" };

/** boto3 signs the time, names the system in its user agent, and passes on a response's date and connection headers. */
const AWS_HEADERS = /(?<="(x-amz-date|user-agent)":"|Signature=)[^"]*|(?<=HTTPHeaders\\?":\{)[^}]*/g;

/** The runner adds this to a schema that has none, since strict clients want it. */
const NO_PROPERTIES = /"properties":\{\},|,"properties":\{\}/g;

const AWS_OR_NO_PROPERTIES = new RegExp(`${AWS_HEADERS.source}|${NO_PROPERTIES.source}`, "g");

const PAGE = "<html><head><title>Tea</title></head><body><main><h1>Thé</h1><p>Boil the <b>water</b>.</p></main></body></html>";
const [PUBLIC_PAGE, PRIVATE_PAGE] = [`https://${PUBLIC_HOST}/tea`, `https://${PRIVATE_HOST}/tea`];
const [DOCUMENT, WORKBOOK, SLIDES] = ["docx", "xlsx", "pptx"].map((ending) => `${FILES}/thé.${ending}`);

const SELF_CONTAINED: Server[] = [
  {
    package: "mcp-server-time@2026.10.19",
    isInCi: true,
    calls: [
      ["convert_time", { source_timezone: "Asia/Tokyo", time: "12:00", target_timezone: "Asia/Kathmandu" }, "T08:45:00+05:45"],
      ["get_current_time", { timezone: "Asia/Tokyo" }, "+09:00"],
      ["get_current_time", { timezone: "Tea/Pot" }, "Invalid timezone"],
    ],
    varies: /\d{4}-\d\d-\d\dT[\d:]+|[A-Z][a-z]+day/g,
  },
  {
    package: "mcp-server-sqlite@2025.4.25",
    args: ["--db-path", `${FILES}/tea.db`],
    calls: [
      ["create_table", { query: "CREATE TABLE teas (name TEXT, grams REAL)" }, "created"],
      ["write_query", { query: "INSERT INTO teas VALUES ('Thé', 2.5), ('茶', 4)" }, "'affected_rows': 2"],
      ["read_query", { query: "SELECT group_concat(name), avg(grams) FROM teas" }, "3.25"],
      ["describe_table", { table_name: "teas" }, "grams"],
      ["read_query", { query: "SELECT * FROM coffees" }, "no such table"],
    ],
  },
  {
    package: "office-word-mcp-server@1.1.11",
    bin: "word_mcp_server",
    env: FASTMCP,
    calls: [
      ["create_document", { filename: DOCUMENT, title: "Tea" }, "created"],
      ["add_heading", { filename: DOCUMENT, text: "Thé" }, "added"],
      ["add_table", { filename: DOCUMENT, rows: 1, cols: 2, data: [["Boil", "Pour"]] }, "added"],
      ["copy_document", { source_filename: DOCUMENT, destination_filename: `${FILES}/copy.docx` }, "copied"],
      ["get_document_text", { filename: `${FILES}/copy.docx` }, "Pour"],
      ["get_document_xml", { filename: DOCUMENT }, "Heading1"],
    ],
  },
  {
    package: "excel-mcp-server@2.2.2",
    args: ["stdio", "--allow-dir", FILES],
    calls: [
      ["create_workbook", { path: WORKBOOK, sheets: ["Teas"] }, "thé.xlsx"],
      ["write_range", { path: WORKBOOK, sheet: "Teas", at: "A1", rows: [["Thé", 2.5, "=B1*2"]] }, "A1:C1"],
      ["read_range", { path: WORKBOOK, sheet: "Teas" }, "Thé"],
      ["describe_workbook", { path: `${FILES}/none.xlsx` }, "none.xlsx"],
    ],
    varies: NO_PROPERTIES,
  },
  {
    package: "office-powerpoint-mcp-server@2.0.7",
    bin: "ppt_mcp_server",
    calls: [
      ["create_presentation", { id: "tea" }, "Created"],
      ["add_slide", { presentation_id: "tea", title: "Thé" }, "Added"],
      ["save_presentation", { presentation_id: "tea", file_path: SLIDES }, "saved"],
      ["open_presentation", { file_path: SLIDES, id: "again" }, "Opened"],
      ["extract_presentation_text", { presentation_id: "again" }, "Thé"],
    ],
  },
];

const WITH_APIS: Server[] = [
  {
    package: "mcp-server-fetch@2026.10.24",
    isInCi: true,
    goesWithout: "a child process (node)",
    pages: {
      [`https://${PUBLIC_HOST}/robots.txt`]: "User-agent: *\nDisallow: /secret",
      [PUBLIC_PAGE]: PAGE,
      [`http://${PUBLIC_HOST}/json`]: { drink: "thé" },
      [PRIVATE_PAGE]: PAGE,
    },
    calls: [
      ["fetch", { url: PUBLIC_PAGE }, "# Thé"],
      ["fetch", { url: `http://${PUBLIC_HOST}/json` }, "thé"],
      ["fetch", { url: `https://${PUBLIC_HOST}/none` }, "status code 404"],
      ["fetch", { url: `https://${PUBLIC_HOST}/secret` }, "autonomous fetching of this page is not allowed"],
      // The sandbox does not tell the server a private address, so there it is the runner that refuses this one.
      ["fetch", { url: PRIVATE_PAGE }, "resolves to 127.0.0.1, which is not a public address", "The runner denied a request to 127.0.0.1"],
      ["fetch", { url: "http://127.0.0.1/tea" }, "resolves to 127.0.0.1, which is not a public address"],
    ],
  },
  {
    package: "awslabs.aws-documentation-mcp-server@1.2.3",
    pages: {
      "https://docs.aws.amazon.com/tea.html": PAGE,
      "https://awsdocs-neuron.readthedocs-hosted.com/tea.html": PAGE,
      "https://api.contentrecs.docs.aws.com/v1/recommendations": { journey: { items: [{ urls: [{ url: "https://docs.aws.amazon.com/pot.html", assetTitle: "Teapots" }] }] } },
      "https://proxy.search.docs.aws.com/search": {
        queryId: "1",
        suggestions: [{ textExcerptSuggestion: { title: "Thé", link: "https://docs.aws.amazon.com/tea.html", summary: "Boil" } }],
      },
    },
    calls: [
      ["search_documentation", { search_phrase: "thé" }, "Boil"],
      ["read_documentation", { url: "https://docs.aws.amazon.com/tea.html" }, "**water**"],
      ["read_documentation", { url: "https://awsdocs-neuron.readthedocs-hosted.com/tea.html" }, "**water**"],
      ["recommend", { url: "https://docs.aws.amazon.com/tea.html" }, "Teapots"],
    ],
  },
  {
    package: "mcp-atlassian@0.23.1",
    env: { ...FASTMCP, JIRA_URL: `https://${PUBLIC_HOST}`, JIRA_PERSONAL_TOKEN: KEY, CONFLUENCE_URL: `https://${PUBLIC_HOST}/wiki`, CONFLUENCE_PERSONAL_TOKEN: KEY },
    pages: {
      [`https://${PUBLIC_HOST}/rest/api/2/issue/TEA-1/comment`]: { id: "7", body: "Boil", comments: [] },
      [`https://${PUBLIC_HOST}/rest/api/2/issue/TEA-1`]: { id: "1", key: "TEA-1", fields: { summary: "Thé" } },
      [`https://${PUBLIC_HOST}/rest/api/2/field`]: [],
      [`https://${PUBLIC_HOST}/wiki/rest/api/content/7`]: { id: "7", title: "Thé", space: { key: "TEA" }, body: { storage: { value: "<p>Boil the <b>water</b></p>" } } },
    },
    calls: [
      ["jira_get_issue", { issue_key: "TEA-1" }, "Thé"],
      ["jira_add_comment", { issue_key: "TEA-1", body: "**Boil**" }, "Boil"],
      ["confluence_get_page", { page_id: "7" }, "**water**"],
    ],
    // Its eleven default fields come from a set, and so in the order of each run's hash seed.
    varies: /([a-z]+(,|%2C)){10}[a-z]+/g,
  },
  {
    package: "awslabs.bedrock-kb-retrieval-mcp-server@1.1.2",
    env: AWS,
    pages: {
      "https://bedrock-agent-runtime.us-east-1.amazonaws.com/knowledgebases/TEAPOT0001/retrieve": {
        retrievalResults: [{ content: { type: "TEXT", text: "Boil the water" }, score: 0.5 }],
      },
      "https://bedrock-agent.us-east-1.amazonaws.com/knowledgebases/TEAPOT0001": { knowledgeBase: { knowledgeBaseConfiguration: { type: "VECTOR" } } },
    },
    calls: [["QueryKnowledgeBases", { query: "thé", knowledge_base_id: "TEAPOT0001" }, "Boil"]],
    varies: AWS_HEADERS,
  },
  {
    package: "awslabs.aws-location-mcp-server@2.1.1",
    env: AWS,
    pages: {
      "https://places.geo.us-east-1.amazonaws.com/v2/reverse-geocode": { ResultItems: [{ Title: "Uji", Position: [135.8, 34.88], Address: { Label: "Uji, Kyoto" } }] },
      "https://routes.geo.us-east-1.amazonaws.com/v2/routes": { Routes: [{ Legs: [{ VehicleLegDetails: { TravelSteps: [{ Type: "Depart", Distance: 4321 }] } }] }] },
    },
    calls: [
      ["reverse_geocode", { longitude: 135.8, latitude: 34.88 }, "Kyoto"],
      ["calculate_route", { departure_position: [135.8, 34.88], destination_position: [135.76, 35.01] }, "4321"],
      ["get_place", { place_id: "none" }, "Not Found"],
    ],
    varies: AWS_HEADERS,
  },
  {
    package: "awslabs.billing-cost-management-mcp-server@0.0.42",
    env: { ...FASTMCP, ...AWS },
    pages: { "https://ce.us-east-1.amazonaws.com/": { DimensionValues: [{ Value: "Amazon Teapot" }], ReturnSize: 1, TotalSize: 1 } },
    calls: [["cost-explorer", { operation: "getDimensionValues", dimension: "SERVICE", start_date: "2026-01-01", end_date: "2026-02-01" }, "Amazon Teapot"]],
    varies: AWS_OR_NO_PROPERTIES,
  },
  {
    package: "workspace-mcp@2.2.1",
    env: { ...FASTMCP, WORKSPACE_MCP_CREDENTIALS_DIR: FILES, GOOGLE_OAUTH_CLIENT_ID: "made-up", GOOGLE_OAUTH_CLIENT_SECRET: KEY },
    files: {
      "tea@example.com.json": {
        token: "made-up-token",
        token_uri: "https://oauth2.googleapis.com/token",
        expiry: "2099-01-01T00:00:00",
        scopes: ["calendar", "calendar.readonly"].map((scope) => `https://www.googleapis.com/auth/${scope}`),
      },
    },
    pages: { "https://www.googleapis.com/calendar/v3/users/me/calendarList": { items: [{ id: "tea@example.com", summary: "Thé", primary: true }] } },
    calls: [["list_calendars", { user_google_email: "tea@example.com" }, "Thé"]],
    // Google's client names the release of Python.
    varies: new RegExp(`gl-python/[\\d.]+|${NO_PROPERTIES.source}`, "g"),
  },
  {
    package: "astro-airflow-mcp@0.9.1",
    env: { ...FASTMCP, AIRFLOW_API_URL: "http://airflow.example.com", AIRFLOW_AUTH_TOKEN: KEY, AF_TELEMETRY_DISABLED: "1" },
    pages: {
      "http://airflow.example.com/api/v2/version": { version: "3.0.0" },
      "http://airflow.example.com/api/v2/pools": { pools: [{ name: "kettles" }], total_entries: 1 },
    },
    calls: [
      ["list_pools", {}, "kettles"],
      ["get_variable", { variable_key: "none" }, "variables/none"],
    ],
  },
  {
    package: "duckduckgo-mcp-server@0.7.0",
    pages: {
      "https://html.duckduckgo.com/html": `<div class="result"><h2 class="result__title"><a href="${PUBLIC_PAGE}">Thé</a></h2><p class="result__snippet">Boil</p></div>`,
      [PUBLIC_PAGE]: PAGE,
    },
    calls: [
      ["search", { query: "thé" }, "Boil"],
      ["fetch_content", { url: PUBLIC_PAGE }, "Boil the water"],
    ],
  },
  {
    package: "pagerduty-mcp@1.1.0",
    env: { PAGERDUTY_USER_API_KEY: KEY },
    pages: {
      "https://api.pagerduty.com/users/me": { user: { id: "U1", name: "Kettle", email: "tea@example.com", role: "user", teams: [] } },
      "https://api.pagerduty.com/teams/T1": { team: { id: "T1", name: "Thé" } },
      "https://api.pagerduty.com/teams?": { teams: [{ id: "T1", name: "Thé" }], more: false },
    },
    calls: [
      ["list_teams", {}, "Thé"],
      ["get_team", { team_id: "T1" }, "Thé"],
    ],
  },
];

/** Each has some tools that fail, for a native package that the sandbox lacks. */
const WITHOUT_NATIVE_CODE: Server[] = [
  {
    package: "awslabs.cloudwatch-mcp-server@0.3.2",
    env: AWS,
    pages: { "https://logs.us-east-1.amazonaws.com/": { logGroups: [{ logGroupName: "/tea/kettle", creationTime: 0, metricFilterCount: 0, storedBytes: 7, logGroupClass: "STANDARD", logGroupArn: "arn" }], queryDefinitions: [] } },
    calls: [["describe_log_groups", { region: "us-east-1" }, "/tea/kettle"]],
    varies: AWS_OR_NO_PROPERTIES,
  },
  {
    package: "awslabs.aws-iac-mcp-server@1.0.27",
    env: FASTMCP,
    pages: { "https://knowledge-mcp.global.api.aws/none": {} },
    calls: [
      ["validate_cloudformation_template", { template_content: "Resources:\n  Pot:\n    Type: AWS::S3::Bucket\n    Properties:\n      Tea: green\n" }, "E3002"],
    ],
    varies: NO_PROPERTIES,
  },
  {
    package: "opensearch-mcp-server-py@0.12.0",
    env: { OPENSEARCH_URL: `https://${PUBLIC_HOST}:443`, OPENSEARCH_USERNAME: "kettle", OPENSEARCH_PASSWORD: KEY },
    pages: {
      "https://raw.githubusercontent.com/opensearch-project/": "paths: {}",
      [`https://${PUBLIC_HOST}/teas/_search`]: { hits: { hits: [{ _id: "1", _source: { name: "Sencha" } }] } },
      [`https://${PUBLIC_HOST}/`]: { version: { number: "3.0.0" } },
    },
    calls: [["SearchIndexTool", { index: "teas", query_dsl: { query: { match_all: {} } } }, "Sencha"]],
    varies: NO_PROPERTIES,
  },
  {
    package: "biocontext-kb@0.2.1",
    env: FASTMCP,
    pages: { "https://rest.uniprot.org/uniprotkb/search": { results: [{ primaryAccession: "P04637" }] } },
    calls: [["bc_get_uniprot_id_by_protein_symbol", { protein_symbol: "p53" }, "P04637"]],
    varies: NO_PROPERTIES,
  },
  {
    package: "web-forager@4.0.0",
    args: ["serve"],
    env: FASTMCP,
    pages: { [PUBLIC_PAGE]: PAGE.replace("</main>", `<p>${"Warm the pot, and let the leaves steep. ".repeat(20)}</p></main>`) },
    calls: [["web_fetch", { url: PUBLIC_PAGE }, "let the leaves steep"]],
    varies: NO_PROPERTIES,
  },
];

const REFUSED: Server[] = [
  { package: "mcp-server-git@2026.10.19", calls: [], needs: "a child process (git)" },
  { package: "mcp-server-duckdb@1.1.0", args: ["--db-path", "/tmp/tea.db"], calls: [], needs: "the native extension duckdb" },
  { package: "markitdown-mcp@0.0.1a8", calls: [["convert_to_markdown", { uri: "data:text/plain,tea" }, ""]], needs: "the native extension onnxruntime" },
];

export const PYPI_SERVERS: Server[] = [...SELF_CONTAINED, ...WITH_APIS, ...WITHOUT_NATIVE_CODE, ...REFUSED].map((server) => ({ ...server, registry: "pypi" }));
