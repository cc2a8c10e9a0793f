// `tls.TLSSocket` and `tls.connect`.
//
// A socket for HTTP carries plain requests to js/net/gateway.ts, and the runner's own client encrypts
// them. Any other has TLS of its own, on a connection that is granted.

import { lacking, unsupported, withCode } from "../../errors.ts";
import { type Agreement, host, type TlsOptions } from "../../host.ts";
import { library, nodeError } from "../../library.ts";
import { Encrypted } from "../../net/encryption.ts";
import { isForHttp, routes, SECURITY, type Security } from "../../net/routes.ts";
import { StreamHandle } from "../../net/stream_handle.ts";
import { StreamTransport } from "../../net/stream_transport.ts";
import type { Transport } from "../../net/transport.ts";
import { type Options, protocolsIn, rejectsUnauthorized, SecureContext } from "./context.ts";

/** OpenSSL's words, which programs match. */
const MESSAGES: Record<string, string> = {
  CERT_HAS_EXPIRED: "certificate has expired",
  CERT_NOT_YET_VALID: "certificate is not yet valid",
  DEPTH_ZERO_SELF_SIGNED_CERT: "self-signed certificate",
  SELF_SIGNED_CERT_IN_CHAIN: "self-signed certificate in certificate chain",
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: "unable to verify the first certificate",
};
const OTHER_NAME = "HOSTNAME_MISMATCH";

export function checkServerIdentity(name: string, certificate: any): Error | undefined {
  const parsed = new (library("crypto").X509Certificate)(certificate.raw);
  const isFor = library("net").isIP(name) ? parsed.checkIP(name) : parsed.checkHost(name, { partialWildcards: false });
  return isFor ? undefined : otherName(name, certificate);
}

export function defineSocket(): { TLSSocket: Function; connect: Function } {
  const net = library("net");

  class TLSSocket extends net.Socket {
    readonly encrypted = true;
    authorized = false;
    authorizationError: string | null = null;
    alpnProtocol: string | false | null = null;
    servername: string | false | null = null;
    secureConnecting = true;
    [SECURITY]: Security = "by the runner";
    /** For libraries that drive the handshake themselves, as mysql2 has. */
    readonly ssl = { verifyError: (): Error | null => this.#fault() ?? null };

    readonly #options: Options;
    readonly #wrapped: any;
    #agreement: Agreement | undefined;
    #hasStarted = false;

    constructor(wrapped?: any, options: Options = {}) {
      const { highWaterMark, signal, onread, noDelay, keepAlive, keepAliveInitialDelay } = options;
      const allowHalfOpen = wrapped?.allowHalfOpen ?? options.allowHalfOpen;
      super({
        highWaterMark,
        signal,
        onread,
        noDelay,
        keepAlive,
        keepAliveInitialDelay,
        allowHalfOpen,
        manualStart: true,
      });
      if (options.isServer) throw unsupported("to be the server's side of TLS");
      this.#options = options;
      this.#wrapped = wrapped;
      this.servername = options.servername || false;
      if (wrapped) this.#takeOver(wrapped);
      else if (!options.isForRunner) this[SECURITY] = (transport) => this.#encrypt(transport);
    }

    /** Begins the handshake on the stream that it wraps. */
    _start(): void {
      const wrapped = this.#wrapped;
      if (!wrapped || this.destroyed || this.#hasStarted) return;
      if (wrapped.connecting) return void wrapped.once("connect", () => this._start());
      this.#hasStarted = true;
      const inner = wrapped._handle instanceof StreamHandle ? wrapped._handle.detach() : undefined;
      if (inner) wrapped.setTimeout(0);
      this._handle.attach(this.#encrypt(inner ?? new StreamTransport(wrapped)));
      if (this.connecting) {
        this.connecting = false;
        this.emit("connect");
      }
      this.read(0);
    }

    _writeGeneric(...write: unknown[]): void {
      this._start();
      super._writeGeneric(...write);
    }

    _destroy(...how: unknown[]): void {
      this.#wrapped?.destroy();
      super._destroy(...how);
    }

    _getpeername(): object {
      return this.#wrapped?._getpeername?.() ?? (this.#wrapped ? {} : super._getpeername());
    }

    _getsockname(): object {
      return this.#wrapped?._getsockname?.() ?? (this.#wrapped ? {} : super._getsockname());
    }

    /** It is empty on a socket for HTTP, where the server may only be putting it in a report. */
    getPeerCertificate(isDetailed?: boolean): object {
      const chain = this.#chain().map((certificate) => certificate.toLegacyObject());
      for (const [index, certificate] of isDetailed ? chain.entries() : []) {
        const isOwnIssuer = JSON.stringify(certificate.issuer) === JSON.stringify(certificate.subject);
        const issuer = chain[index + 1] ?? (isOwnIssuer ? certificate : undefined);
        if (issuer) certificate.issuerCertificate = issuer;
      }
      return chain[0] ?? {};
    }

    getPeerX509Certificate(): object | undefined {
      return this.#chain()[0];
    }

    getProtocol(): string | null {
      return this.#agreement?.version ?? null;
    }

    getCipher(): object | undefined {
      if (!this.#agreement) return undefined;
      const { cipher, version } = this.#agreement;
      const inOpenssl = cipher
        .replace(/^TLS_|WITH_|(?<=POLY1305)_SHA256/g, "")
        .replace("AES_", "AES")
        .replaceAll("_", "-");
      return { name: version === "TLSv1.3" ? cipher : inOpenssl, standardName: cipher, version };
    }

    setServername(name: string): void {
      this.servername = name;
    }

    // No session is ever resumed, and none is renegotiated.
    getSession(): undefined {
      return undefined;
    }
    isSessionReused(): boolean {
      return false;
    }
    setSession(): void {}
    disableRenegotiation(): void {}
    setMaxSendFragment(): boolean {
      return false;
    }

    exportKeyingMaterial(): never {
      throw unsupported("the keys of a TLS session");
    }

    #takeOver(wrapped: any): void {
      // http2-wrapper makes one as it loads, only to find the class of this.
      const handle = Object.assign(new StreamHandle("TLSWRAP"), { _parentWrap: { constructor: lacking("HTTP/2") } });
      this[library("internal/net").kReinitializeHandle](handle);
      this.connecting = Boolean(wrapped.connecting);
      wrapped.on("error", (error: Error) => this.destroy(error)).on("close", () => this.destroy());
    }

    #encrypt(transport: Transport): Transport {
      const options = this.#options;
      const isStrict = options.rejectUnauthorized ?? false;
      const onFailure = (error: Error | undefined): void => void this.destroy(this.#explain(error));
      const settings = (): TlsOptions => ({
        ...(options.secureContext ?? new SecureContext(options)).forRunner(),
        name: this.#name(),
        sendsName: Boolean(this.servername),
        requiresTrust: isStrict,
        requiresName: isStrict && options.checkServerIdentity === checkServerIdentity,
        protocols: protocolsIn(options.ALPNProtocols),
      });
      return new Encrypted(transport, settings, { onAgreed: (agreement) => this.#finish(agreement), onFailure });
    }

    #name(): string {
      const route = routes.get(this.#wrapped ?? this);
      // Node.js takes a connection that was made by address to be for this machine.
      const connected = route?.name.startsWith("127.") ? undefined : route?.name;
      return String(this.servername || this.#options.host || connected || "localhost").toWellFormed();
    }

    #finish(agreement: Agreement): void {
      this.#agreement = agreement;
      this.alpnProtocol = agreement.protocol ?? false;
      const check = this.#options.checkServerIdentity;
      const isChecked = !check || (check === checkServerIdentity && agreement.overlooked === undefined);
      const error = this.#fault() ?? (isChecked ? undefined : check(this.#name(), this.getPeerCertificate(true)));
      this.authorized = !error;
      this.authorizationError = error ? error.code || error.message : null;
      this.emit("secure");
      if (error && this.#options.rejectUnauthorized) return void this.destroy(error);
      this.secureConnecting = false;
      if (!this.destroyed) this.emit("secureConnect");
    }

    /** What was wrong with the certificate, other than its name. */
    #fault(): (Error & { code: string }) | undefined {
      const code = this.#agreement?.overlooked;
      return code && code !== OTHER_NAME ? withCode(new Error(MESSAGES[code]), code) : undefined;
    }

    #explain(error: (Error & { code?: string }) | undefined): Error {
      const message = "Client network socket disconnected before secure TLS connection was established";
      if (!error) return withCode(new Error(message), "ECONNRESET");
      if (error.code === OTHER_NAME) return otherName(this.#name());
      return error.code && error.code in MESSAGES ? withCode(new Error(MESSAGES[error.code]), error.code) : error;
    }

    #chain(): any[] {
      return (this.#agreement?.certificates ?? []).map((der) => new (library("crypto").X509Certificate)(der));
    }
  }

  /** It takes what `net.connect` does, and options after a port too. */
  function connect(...given: any[]): TLSSocket {
    const [first, listener] = net._normalizeArgs(given);
    const asked: Options = { ...first, ...given.slice(1, 3).find((each) => typeof each === "object") };
    const options: Options = {
      ...asked,
      checkServerIdentity: asked.checkServerIdentity ?? checkServerIdentity,
      rejectUnauthorized: rejectsUnauthorized(asked),
      secureContext: asked.secureContext ?? new SecureContext(asked),
    };
    const isForRunner = isForRunnersClient(options);
    const socket = new TLSSocket(options.socket, { ...options, isForRunner });
    if (listener) socket.once("secureConnect", listener);
    if (options.socket) {
      socket._start();
      return socket;
    }
    if (options.timeout) socket.setTimeout(options.timeout);
    if (!isForRunner) return socket.connect(options);
    const lack = lackOf(options);
    if (lack) return Object.assign(socket, { connecting: true }).destroy(lack);
    return socket.connect(options, () => {
      Object.assign(socket, { authorized: true, alpnProtocol: "http/1.1", secureConnecting: false });
      socket.emit("secureConnect");
    });
  }

  return { TLSSocket, connect };
}

/** A request with settings of its own gets a connection of its own, if that is granted. */
function isForRunnersClient(options: Options): boolean {
  const protocols = protocolsIn(options.ALPNProtocols);
  const isHttp1 = protocols.length === 0 || protocols.includes("http/1.1");
  if (!isForHttp(options) || options.socket || options.path || !isHttp1) return false;
  const hasSettings =
    options.secureContext.isCustom ||
    !options.rejectUnauthorized ||
    options.checkServerIdentity !== checkServerIdentity;
  return !hasSettings || !host.mayConnect(String(options.host ?? "localhost").toWellFormed(), Number(options.port));
}

function lackOf(options: Options): Error | undefined {
  const advice = `it has that on a connection of its own, with --allow-tcp ${options.host ?? "localhost"}:${options.port}`;
  if (options.secureContext.hasIdentity) return unsupported("a client certificate for HTTP", advice);
  return options.checkServerIdentity === checkServerIdentity
    ? undefined
    : unsupported("an HTTP host's certificate", advice);
}

function otherName(name: string, certificate?: { subjectaltname?: string }): Error {
  const listed = certificate?.subjectaltname ? `: ${certificate.subjectaltname}` : "";
  return nodeError(
    "ERR_TLS_CERT_ALTNAME_INVALID",
    `Host: ${name}. is not in the cert's altnames${listed}`,
    name,
    certificate,
  );
}
