// Addresses and ranges of them, for `net.BlockList` and `net.SocketAddress`.

import { withCode } from "../errors.ts";
import { host } from "../host.ts";
import { library } from "../library.ts";

const AF_INET = 2;
const AF_INET6 = 10;

class SocketAddress {
  readonly address: string;
  readonly port: number;
  readonly family: number;
  readonly #flowLabel: number;

  constructor(address: string, port: number, family: number, flowLabel: number) {
    if (!isValid(address, family)) throw withCode(new Error("Invalid socket address"), "ERR_INVALID_ADDRESS");
    this.address = family === AF_INET || address.includes(".") ? address.toLowerCase() : shortest(address);
    this.port = port;
    this.family = family;
    this.#flowLabel = flowLabel;
  }

  detail(out: object): object {
    return Object.assign(out, {
      address: this.address,
      port: this.port,
      family: this.family,
      flowlabel: this.#flowLabel,
    });
  }

  flowlabel(): number {
    return this.#flowLabel;
  }
}

class BlockList {
  /** The first and the last address of each, by its description. The latest is last. */
  readonly #rules = new Map<string, [first: bigint, last: bigint]>();

  addAddress(address: SocketAddress): void {
    this.#rules.set(describe("Address", address), [toNumber(address.address), toNumber(address.address)]);
  }

  addAddresses(addresses: SocketAddress[]): void {
    for (const address of addresses) this.addAddress(address);
  }

  addRange(first: SocketAddress, last: SocketAddress): boolean {
    const isInOrder = toNumber(first.address) <= toNumber(last.address);
    if (isInOrder)
      this.#rules.set(describe("Range", first, `-${last.address}`), [toNumber(first.address), toNumber(last.address)]);
    return isInOrder;
  }

  addSubnet(network: SocketAddress, prefix: number): void {
    const rest = (1n << BigInt((network.family === AF_INET ? 32 : 128) - prefix)) - 1n;
    this.#rules.set(describe("Subnet", network, `/${prefix}`), [
      toNumber(network.address) & ~rest,
      toNumber(network.address) | rest,
    ]);
  }

  removeAddress(address: SocketAddress): void {
    this.#rules.delete(describe("Address", address));
  }
  removeRange(first: SocketAddress, last: SocketAddress): void {
    this.#rules.delete(describe("Range", first, `-${last.address}`));
  }
  removeSubnet(network: SocketAddress, prefix: number): void {
    this.#rules.delete(describe("Subnet", network, `/${prefix}`));
  }
  clear(): void {
    this.#rules.clear();
  }
  getSize(): number {
    return this.#rules.size;
  }
  getRules(): string[] {
    return [...this.#rules.keys()].reverse();
  }
  check({ address, family }: SocketAddress): boolean {
    return this.checkString(address, family);
  }

  checkString(address: string, family: number): boolean {
    if (!isValid(address, family)) return false;
    const number = toNumber(address);
    return this.#rules.values().some(([first, last]) => first <= number && number <= last);
  }
}

export default function blockList(): object {
  return { BlockList, SocketAddress, AF_INET, AF_INET6 };
}

/** As 128 bits, with an IPv4 address in its mapped form. */
export function toNumber(address: string): bigint {
  const halves = shortest(address.includes(":") ? address : `::ffff:${address}`).split("::");
  const [before, after = []] = halves.map((half) => half.split(":").filter(Boolean));
  const groups = [...before, ...Array<string>(8 - before.length - after.length).fill("0"), ...after];
  return BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`);
}

function shortest(address: string): string {
  return host.parseUrl(`ws://[${address.split("%")[0]}]`, undefined)![0].slice("ws://[".length, -"]/".length);
}

function isValid(address: string, family: number): boolean {
  return library("net").isIP(address) === (family === AF_INET ? 4 : 6);
}

function describe(kind: string, { address, family }: SocketAddress, ending: string = ""): string {
  return `${kind}: ${family === AF_INET ? "IPv4" : "IPv6"} ${address}${ending}`;
}
