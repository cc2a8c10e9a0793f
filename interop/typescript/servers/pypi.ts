// The servers from PyPI, each with what its mock answers.

import { FILES, KEY, PRIVATE_HOST, PUBLIC_HOST, type Server } from "./server.js";

const FASTMCP = { FASTMCP_CHECK_FOR_UPDATES: "off" };
const AWS = { AWS_ACCESS_KEY_ID: KEY, AWS_SECRET_ACCESS_KEY: KEY, AWS_REGION: "us-east-1", AWS_EC2_METADATA_DISABLED: "true" };

/** boto3 signs the time, names the system in its user agent, and passes on a response's date and connection headers. */
const AWS_HEADERS = /(?<="(x-amz-date|user-agent)":"|Signature=)[^"]*|(?<=HTTPHeaders\\?":\{)[^}]*/g;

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
    // The runner adds this to a schema that has none, since strict clients want it.
    varies: /"properties":\{\},|,"properties":\{\}/g,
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

const REFUSED: Server[] = [
  { package: "mcp-server-git@2026.10.19", calls: [], needs: "a child process (git)" },
  { package: "mcp-server-duckdb@1.1.0", calls: [], needs: "the native extension duckdb" },
  { package: "opensearch-mcp-server-py@0.12.0", calls: [], needs: "the native extension numpy" },
];

export const PYPI_SERVERS: Server[] = [...SELF_CONTAINED, ...WITH_APIS, ...REFUSED].map((server) => ({ ...server, registry: "pypi" }));
