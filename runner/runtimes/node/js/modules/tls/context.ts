// From the options of Node's `tls` to the runner's.

import { unsupported } from "../../errors.ts";
import type { TlsOptions } from "../../host.ts";
import { library } from "../../library.ts";
import { process } from "../../process.ts";

export type Options = Record<string, any>;

const VERSIONS = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

/** They would change whom it trusts or what it proves, so they cannot be passed over. */
const NOT_SUPPORTED: Record<string, string> = {
  crl: "a list of revoked certificates",
  pfx: "a client certificate in PKCS #12",
  pskCallback: "TLS with a key that is shared beforehand",
};

export class SecureContext {
  readonly context = { addCACert: (pem: unknown): void => void this.#added.push(pem) };
  readonly #options: Options;
  readonly #added: unknown[] = [];

  constructor(options: Options = {}) {
    this.#options = { ...options };
  }

  /** Whether it has anything that the runner's own requests do not use. */
  get isCustom(): boolean {
    return Boolean(this.#options.ca || this.hasIdentity || this.#added.length > 0);
  }

  get hasIdentity(): boolean {
    return Boolean(this.#options.cert || this.#options.pfx);
  }

  forRunner(): Omit<TlsOptions, "name" | "sendsName" | "requiresTrust" | "requiresName" | "protocols"> {
    const { ca, cert, key, passphrase, minVersion, maxVersion, secureProtocol } = this.#options;
    for (const [name, need] of Object.entries(NOT_SUPPORTED)) if (this.#options[name]) throw unsupported(need);
    const only = String(secureProtocol).startsWith("TLSv1_2_") ? "TLSv1.2" : undefined;
    const { DEFAULT_MIN_VERSION, DEFAULT_MAX_VERSION } = library("tls");
    const lowest = VERSIONS.indexOf(only ?? minVersion ?? DEFAULT_MIN_VERSION);
    const highest = VERSIONS.indexOf(only ?? maxVersion ?? DEFAULT_MAX_VERSION);
    const allows = (version: string): boolean =>
      lowest <= VERSIONS.indexOf(version) && VERSIONS.indexOf(version) <= highest;
    const authorities = [ca ?? [], this.#added].flat();
    return {
      authorities: authorities.map(textOf).join("\n"),
      trustsSystem: !ca || authorities.includes(SYSTEM_AUTHORITIES),
      identity:
        cert && key
          ? { certificates: [cert].flat().map(textOf).join("\n"), key: plainKey(key, passphrase) }
          : undefined,
      allowsVersion12: allows("TLSv1.2"),
      allowsVersion13: allows("TLSv1.3"),
    };
  }
}

/** It stands for all of them in `rootCertificates`, which servers add their own to. */
export const SYSTEM_AUTHORITIES = "# The system's authorities, which the runner has.\n";

export function rejectsUnauthorized(options: Options): boolean {
  return "rejectUnauthorized" in options
    ? options.rejectUnauthorized !== false
    : process.env.NODE_TLS_REJECT_UNAUTHORIZED !== "0";
}

/** They are given as names, or as they are sent: each after its length. */
export function protocolsIn(given: string[] | Uint8Array | undefined): string[] {
  if (!(given instanceof Uint8Array)) return (given ?? []).map(textOf);
  const names = [];
  for (let at = 0; at < given.length; at += 1 + given[at])
    names.push(textOf(given.subarray(at + 1, at + 1 + given[at])));
  return names;
}

function plainKey(given: any, passphrase: unknown): string {
  const [first] = [given].flat();
  const key = library("crypto").createPrivateKey({
    key: first.pem ?? first,
    passphrase: first.passphrase ?? passphrase,
  });
  return key.export({ type: "pkcs8", format: "pem" });
}

function textOf(given: unknown): string {
  return typeof given === "string" ? given.toWellFormed() : new TextDecoder().decode(given as Uint8Array);
}
