// Looking names up. The runner answers for the hosts that are granted, and gives the SRV and TXT records of those that are granted TCP.

import { unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { holders, later, newSource, unwatch, watch } from "../loop.ts";
import { lookingUpFor, rememberLookup } from "../net/routes.ts";
import { captureScope, releaseScope, within } from "../scope.ts";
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

const QUERIES = ["Any", "A", "Aaaa", "Caa", "Cname", "Mx", "Ns", "Tlsa", "Ptr", "Naptr", "Soa"];

interface Query {
  oncomplete(status: string | 0, records?: unknown[]): void;
}

/** The resolver's codes, by the engine's. */
const QUERY_CODES: Record<string, string> = {
  EACCES: "EREFUSED",
  EAI_NONAME: "ENOTFOUND",
  ENODATA: "ENODATA",
  ETIMEDOUT: "ETIMEOUT",
};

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
  querySrv(request: Query, name: string): number {
    return query(request, name, false);
  }
  queryTxt(request: Query, name: string): number {
    return query(request, name, true);
  }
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

function query(request: Query, name: string, isForText: boolean): number {
  ask(
    (id) => host.startQuery(id, name.toWellFormed(), isForText),
    (code, records) => (code ? request.oncomplete(QUERY_CODES[code] ?? "ESERVFAIL") : request.oncomplete(0, records)),
  );
  return 0;
}

function getaddrinfo(request: Lookup, name: string, family: number, _hints: number, order: Order): number {
  const socket = lookingUpFor;
  const familyOf = (address: string): number => (address.includes(":") ? 6 : 4);
  const finish = (code: string | undefined, found: string[]): void => {
    if (code) return request.oncomplete(errno(code));
    rememberLookup(name, found);
    const wanted = found.filter((address) => family === 0 || familyOf(address) === family);
    if (order !== Order.Verbatim)
      wanted.sort((one, other) => (familyOf(one) - familyOf(other)) * (order === Order.FourFirst ? 1 : -1));
    request.oncomplete(wanted.length > 0 ? 0 : errno("EAI_NONAME"), wanted);
  };
  later(() => {
    // The runner looks the name up as it connects, so a socket needs the address only if someone checks it.
    const isNeeded = !socket || socket.listenerCount("lookup") > 0;
    const own = family === 6 ? "::1" : "127.0.0.1";
    if (!/^localhost\.?$/i.test(name)) {
      if (isNeeded) ask((id) => host.startLookup(id, name.toWellFormed()), finish);
      else request.oncomplete(0, [UNKNOWN_ADDRESS]);
    } else if (isNeeded) {
      finish(undefined, [own]);
    } else {
      request.oncomplete(0, [own]);
    }
  }, "GETADDRINFOREQWRAP");
  return 0;
}

/** `done` is given the code of a failure, or else the answers. */
function ask(start: (id: number) => void, done: (code: string | undefined, answers: any[]) => void): void {
  const id = newSource();
  const scope = captureScope("QUERYWRAP");
  start(id);
  holders.add(done);
  watch(id, () => {
    let code: string | undefined;
    let answers: unknown[] | undefined;
    try {
      answers = host.answersOf(id);
      if (!answers) return;
    } catch (failure) {
      code = String(failure);
    }
    unwatch(id);
    host.closeSocket(id);
    holders.delete(done);
    within(scope, () => done(code, answers ?? []));
    releaseScope(scope);
  });
}
