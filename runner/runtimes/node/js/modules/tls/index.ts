// `tls`, for a client.

import { unsupported } from "../../errors.ts";
import { library } from "../../library.ts";
import { process } from "../../process.ts";
import { type Options, SecureContext, SYSTEM_AUTHORITIES } from "./context.ts";
import { checkServerIdentity, defineSocket } from "./socket.ts";

export default function tls(): object {
  const net = library("net");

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
    ...defineSocket(),
    SecureContext,
    Server,
    checkServerIdentity,
    createServer: (): object => Reflect.construct(Server, []),
    createSecureContext: (options?: Options): SecureContext => new SecureContext(options),
    rootCertificates: Object.freeze([SYSTEM_AUTHORITIES]),
    DEFAULT_MIN_VERSION: "TLSv1.2",
    DEFAULT_MAX_VERSION: "TLSv1.3",
  };
}
