// oidc-provider under its own name and Google's, and the servers that take its tokens. Its user agrees to everything.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import https from "node:https";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider, { type ClientMetadata } from "oidc-provider";
import { CERTIFICATE, KEY, PASSWORD, PUBLIC_ADDRESS } from "./scene.js";

export const [REMOTE_HOST, ISSUER_HOST] = ["mcp.hosted.example", "id.hosted.example"];
export const REMOTE = `https://${REMOTE_HOST}/mcp`;

export const GOOGLE_HOSTS: string[] = ["accounts.google.com", ...["oauth2", "www", "gmail", "docs"].map((name) => `${name}.googleapis.com`)];

export const GOOGLE_CLIENT = { client_id: "made-up.apps.example", client_secret: PASSWORD, redirect_uris: ["http://localhost:3000/oauth2callback"] };

/** What every API of Google's answers with. */
const GOOGLE_PAGE = {
  email: "ada@example.com",
  items: [{ id: "ada@example.com", summary: "Thé", primary: true }],
  labels: [{ id: "1", name: "Thé", type: "user" }],
  files: [{ id: "1", name: "Thé", mimeType: "application/vnd.google-apps.document" }],
};

const GOOGLE_PATHS: Record<string, string> = { "/o/oauth2/v2/auth": "/auth", "/o/oauth2/auth": "/auth" };

// oidc-provider prints its notices with this, and stdout is for the results.
console.info = console.error;

export class Web {
  /** How many times the user has been asked to sign in. */
  signIns = 0;
  /** The access tokens that are still taken. */
  readonly #tokens = new Set<string>();
  /** It has whichever are asked for. */
  readonly #scopes = new Set<string>();
  readonly #provider: Provider;

  constructor() {
    const uris = ["localhost", "127.0.0.1"].flatMap((host) => [`http://${host}/oauth2callback`, `http://${host}`]);
    const google: ClientMetadata = {
      ...GOOGLE_CLIENT,
      redirect_uris: uris,
      application_type: "native",
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "client_secret_post",
    };
    this.#provider = new Provider(`https://${ISSUER_HOST}`, {
      clients: [google],
      scopes: ["openid", "offline_access", "tea"],
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: true },
        revocation: { enabled: true },
        resourceIndicators: { defaultResource: () => REMOTE, useGrantedResource: () => true, getResourceServerInfo: () => ({ scope: [...this.#scopes].join(" ") }) },
      },
      issueRefreshToken: () => true,
      rotateRefreshToken: true,
      expiresWithSession: () => false,
    });
    this.#provider.on("access_token.saved", (token) => this.#tokens.add(token.jti));
  }

  async start(): Promise<void> {
    const identity = { key: readFileSync(KEY), cert: readFileSync(CERTIFICATE) };
    const server = https.createServer(identity, (request, response) => this.#answer(request, response));
    await once(server.listen(443, PUBLIC_ADDRESS).unref(), "listening");
  }

  /** Only a refresh token is then of any use. */
  expireTokens(): void {
    this.#tokens.clear();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { host, pathname, search, searchParams } = new URL(request.url!, `https://${request.headers.host}`);
    const json = (body: object): ServerResponse => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (pathname.startsWith("/interaction/")) return this.#agree(request, response);
    if ([ISSUER_HOST, "accounts.google.com"].includes(host) || pathname === "/token") {
      for (const scope of searchParams.get("scope")?.split(" ") ?? []) this.#scopes.add(scope);
      request.url = (GOOGLE_PATHS[pathname] ?? pathname) + search;
      return this.#provider.callback()(request, response);
    }
    if (pathname.startsWith("/.well-known/oauth-protected-resource")) return json({ resource: REMOTE, authorization_servers: [this.#provider.issuer], scopes_supported: ["tea"] });
    if (!this.#tokens.has(request.headers.authorization?.replace("Bearer ", "") ?? "")) return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    return host === REMOTE_HOST ? serveMcp(request, response) : json(GOOGLE_PAGE);
  }

  async #agree(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { params } = await this.#provider.interactionDetails(request, response);
    const grant = new this.#provider.Grant({ accountId: "ada", clientId: String(params.client_id) });
    grant.addOIDCScope(String(params.scope));
    grant.addResourceScope(REMOTE, String(params.scope));
    this.signIns++;
    await this.#provider.interactionFinished(request, response, { login: { accountId: "ada" }, consent: { grantId: await grant.save() } });
  }
}

/** The official SDK's server, with no session. */
export async function serveMcp(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method !== "POST") return void response.writeHead(405).end();
  const server = new McpServer({ name: "kettle", version: "1" });
  server.registerTool("brew", { description: "Brews." }, () => ({ content: [{ type: "text", text: "Thé" }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
}
