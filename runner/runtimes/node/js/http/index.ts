// `http`, `https` and `http2`. A server can be made, as frameworks do on import, but cannot listen.

import { EventEmitter } from "node:events";
import { Server as NetServer } from "../modules/net.ts";
import { ClientRequest, IncomingMessage, OutgoingMessage, requestFunctions } from "./client.ts";
import { METHODS, STATUS_CODES, validateHeaderName, validateHeaderValue } from "./words.ts";

class Server extends NetServer {}
class ServerResponse extends OutgoingMessage {}

/** A plain function, since older packages inherit from it by calling it. */
function agentFor(protocol: string, defaultPort: number): Function {
  function Agent(this: EventEmitter | undefined, options?: object): object {
    const agent = this instanceof Agent ? this : Object.create(Agent.prototype);
    Reflect.apply(EventEmitter, agent, []);
    const idle = { requests: {}, sockets: {}, freeSockets: {}, maxSockets: Infinity };
    return Object.assign(agent, idle, { options: { ...options }, protocol, defaultPort });
  }
  Object.setPrototypeOf(Agent.prototype, EventEmitter.prototype);
  Object.assign(Agent.prototype, { destroy(): void {}, getName: (): string => "", addRequest(): void {} });
  return Object.assign(Agent, { defaultMaxSockets: Infinity });
}

function moduleFor(protocol: string, defaultPort: number): object {
  const Agent = agentFor(protocol, defaultPort);
  return { ...requestFunctions(protocol), Agent, globalAgent: Agent(), Server, createServer: (): Server => new Server() };
}

export const http: object = {
  ...moduleFor("http:", 80),
  ClientRequest, IncomingMessage, OutgoingMessage, ServerResponse,
  METHODS, STATUS_CODES, validateHeaderName, validateHeaderValue, maxHeaderSize: 64 << 10,
};

export const https: object = moduleFor("https:", 443);

/** Packages read these as they load, whether or not they go on to use HTTP/2. */
const PSEUDO_HEADERS = ["authority", "method", "path", "scheme", "status"];

export const http2: object = {
  constants: Object.fromEntries(PSEUDO_HEADERS.map((name) => [`HTTP2_HEADER_${name.toUpperCase()}`, `:${name}`])),
};
