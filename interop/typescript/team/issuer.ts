// oidc-provider, which gives JWTs for the runner. Whoever is asked to sign in is `user`, and agrees.

import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import Provider from "oidc-provider";

export const ISSUER = "http://127.0.0.1:9000";
export const AUDIENCE = "http://127.0.0.1:8080/mcp";
export const SCOPE = "tools";

const KEY_ID = "made-up";
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

// oidc-provider prints its notices with this, and stdout is for the results.
console.info = console.error;

export class Issuer {
  user = "";
  readonly #provider = new Provider(ISSUER, {
    jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: KEY_ID }] },
    scopes: ["openid", "offline_access", SCOPE],
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: SCOPE, accessTokenFormat: "jwt" }) },
    },
    extraTokenClaims: () => ({ groups: ["engineers"] }),
  });

  async start(): Promise<void> {
    const server = http.createServer((request, response) => {
      return request.url!.startsWith("/interaction/") ? this.#agree(request, response) : this.#provider.callback()(request, response);
    });
    await once(server.listen(9000, "127.0.0.1").unref(), "listening");
  }

  async #agree(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const { params } = await this.#provider.interactionDetails(request, response);
    const grant = new this.#provider.Grant({ accountId: this.user, clientId: String(params.client_id) });
    grant.addOIDCScope(String(params.scope));
    grant.addResourceScope(String(params.resource), String(params.scope));
    await this.#provider.interactionFinished(request, response, { login: { accountId: this.user }, consent: { grantId: await grant.save() } });
  }
}

/** One like the issuer's own, for a crowd that would take long to sign in. */
export function tokenFor(subject: string): string {
  const claims = { iss: ISSUER, aud: AUDIENCE, sub: subject, scope: SCOPE, groups: ["engineers"], exp: Math.round(Date.now() / 1000) + 3600 };
  const signed = [{ alg: "RS256", typ: "at+jwt", kid: KEY_ID }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}
