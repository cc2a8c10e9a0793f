// `tls`. The runner speaks TLS, and only for HTTP. So a socket here carries plain HTTP to js/net/gateway.ts.

import { lacking, unsupported } from "../errors.ts";
import { library } from "../library.ts";
import { isForHttp, SECURE } from "../net/routes.ts";
import { process } from "../process.ts";

type Options = Record<string, any>;

const OWN_TLS = "TLS on a TCP connection of its own";

export default function tls(): object {
  const net = library("net");

  class TLSSocket extends net.Socket {
    readonly encrypted = true;
    readonly [SECURE] = true;
    readonly authorizationError = null;
    authorized = false;
    alpnProtocol: string | false = false;

    constructor(wrapped?: object, options?: Options) {
      super({ highWaterMark: options?.highWaterMark, signal: options?.signal });
      if (!wrapped) return;
      // http2-wrapper makes one as it loads, only to find the class of this.
      this._handle = { _parentWrap: { constructor: lacking(OWN_TLS) }, close: process.nextTick };
    }

    _read(size: number): void {
      if (this._handle?._parentWrap) this.destroy(unsupported(OWN_TLS));
      else super._read(size);
    }

    _writeGeneric(...write: any[]): void {
      if (this._handle?._parentWrap) write.at(-1)(unsupported(OWN_TLS));
      else super._writeGeneric(...write);
    }

    // The runner has these, and the server may only be putting them in a report.
    getPeerCertificate(): object {
      return {};
    }
    getProtocol(): null {
      return null;
    }
    getCipher(): undefined {
      return undefined;
    }
    getSession(): undefined {
      return undefined;
    }
    isSessionReused(): boolean {
      return false;
    }
    disableRenegotiation(): void {}
  }
  const checkServerIdentity = lacking("a host's certificate");

  /** What these options ask for that the runner cannot give. */
  function lackOf(options: Options): string | undefined {
    if (!isForHttp(options) || options.socket || options.path || options.ALPNProtocols?.includes("http/1.1") === false)
      return OWN_TLS;
    if (options.cert || options.pfx) return "a TLS client certificate";
    return [undefined, checkServerIdentity].includes(options.checkServerIdentity) ? undefined : "a host's certificate";
  }

  /** It takes what `net.connect` does, and options after a port too. */
  function connect(...given: any[]): TLSSocket {
    const [first, listener] = net._normalizeArgs(given);
    const options: Options = { ...first, ...given.slice(1, 3).find((each) => typeof each === "object") };
    const socket = new TLSSocket(undefined, options);
    if (listener) socket.once("secureConnect", listener);
    if (options.timeout) socket.setTimeout(options.timeout);
    const lack = lackOf(options);
    if (lack) return Object.assign(socket, { connecting: true }).destroy(unsupported(lack));
    socket.servername = options.servername;
    return socket.connect(options, () => {
      socket.authorized = true;
      socket.alpnProtocol = "http/1.1";
      socket.emit("secureConnect");
    });
  }

  /** Frameworks make one as they load. It is a plain function, since `https.Server` calls it. */
  function Server(this: any): void {
    net.Server.call(this);
  }
  Object.setPrototypeOf(Server, net.Server);
  Object.setPrototypeOf(Server.prototype, net.Server.prototype);
  Server.prototype.listen = function listen(this: any): object {
    process.nextTick(() => this.emit("error", unsupported("a port to listen on with TLS")));
    return this;
  };

  return {
    TLSSocket,
    Server,
    connect,
    checkServerIdentity,
    createServer: (): object => Reflect.construct(Server, []),
    createSecureContext: (): object => ({ context: {} }),
    rootCertificates: [],
    DEFAULT_MIN_VERSION: "TLSv1.2",
    DEFAULT_MAX_VERSION: "TLSv1.3",
  };
}
