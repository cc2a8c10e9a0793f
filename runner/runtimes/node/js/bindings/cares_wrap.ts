// Looking names up. The runner answers for the hosts that are granted, and asks no name server for anything else.

import { unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { later } from "../loop.ts";
import { networkErrno } from "../net/connection.ts";
import { lookingUpFor, rememberLookup } from "../net/routes.ts";
import { errno } from "../system_errors.ts";
import { toNumber } from "./block_list.ts";
import { UNKNOWN_ADDRESS } from "./sockets.ts";

interface Lookup {
  oncomplete(status: number, addresses?: string[]): void;
}

enum Order {
  Verbatim,
  FourFirst,
  SixFirst,
}

const QUERIES = ["Any", "A", "Aaaa", "Caa", "Cname", "Mx", "Ns", "Tlsa", "Txt", "Srv", "Ptr", "Naptr", "Soa"];

/** Libraries make a resolver as they load. */
class ChannelWrap {
  getServers(): unknown[] {
    return [];
  }
  setServers(): number {
    return 0;
  }
  setLocalAddress(): void {}
  cancel(): void {}
}

export default function caresWrap(): object {
  for (const name of [...QUERIES.map((type) => `query${type}`), "getHostByAddr"]) {
    (ChannelWrap.prototype as any)[name] = askNameServer;
  }
  return {
    ChannelWrap,
    GetAddrInfoReqWrap: class GetAddrInfoReqWrap {},
    GetNameInfoReqWrap: class GetNameInfoReqWrap {},
    QueryReqWrap: class QueryReqWrap {},
    AI_V4MAPPED: 8,
    AI_ALL: 16,
    AI_ADDRCONFIG: 32,
    DNS_ORDER_VERBATIM: Order.Verbatim,
    DNS_ORDER_IPV4_FIRST: Order.FourFirst,
    DNS_ORDER_IPV6_FIRST: Order.SixFirst,
    getaddrinfo,
    getnameinfo: askNameServer,
    convertIpv6StringToBuffer: (address: string): Buffer =>
      Buffer.from(toNumber(address).toString(16).padStart(32, "0"), "hex"),
  };
}

/** It fails as it does where no name server can be reached, after which libraries use `lookup`. The call's result says why. */
function askNameServer(request: { oncomplete(code: string): void }): number {
  unsupported("to ask a name server itself");
  later(() => request.oncomplete("ECONNREFUSED"));
  return 0;
}

function getaddrinfo(request: Lookup, name: string, family: number, _hints: number, order: Order): number {
  const socket = lookingUpFor;
  later(() => {
    // The runner looks the name up as it connects, so a socket needs the address only if someone checks it.
    const isNeeded = !socket || socket.listenerCount("lookup") > 0;
    let found: string[];
    try {
      found = /^localhost\.?$/i.test(name)
        ? [family === 6 ? "::1" : "127.0.0.1"]
        : isNeeded
          ? host.lookUp(name.toWellFormed())
          : [UNKNOWN_ADDRESS];
    } catch (failure) {
      return request.oncomplete(networkErrno(failure));
    }
    if (isNeeded) rememberLookup(name, found);
    const familyOf = (address: string): number => (address.includes(":") ? 6 : 4);
    const wanted = found.filter((address) => !isNeeded || family === 0 || familyOf(address) === family);
    if (order !== Order.Verbatim)
      wanted.sort((one, other) => (familyOf(one) - familyOf(other)) * (order === Order.FourFirst ? 1 : -1));
    request.oncomplete(wanted.length > 0 ? 0 : errno("EAI_NONAME"), wanted);
  }, "GETADDRINFOREQWRAP");
  return 0;
}
