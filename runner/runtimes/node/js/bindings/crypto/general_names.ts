// Puts a certificate's alternative names into words, as Node.js does: quoted wherever one could pass for two.

import { toText } from "./bytes.ts";
import { childrenOf, type Element, MalformedDer, readElement, Tag } from "./der.ts";
import { type Identifier, native } from "./native.ts";

/** The choices of RFC 5280's GeneralName. */
enum Kind {
  Other = 0xa0,
  Email = 0x81,
  Dns = 0x82,
  X400 = 0xa3,
  Directory = 0xa4,
  EdiParty = 0xa5,
  Uri = 0x86,
  Address = 0x87,
  RegisteredId = 0x88,
}

/** OpenSSL's flags for RFC 2253, less those that escape control characters and bytes above 127. */
const DIRECTORY_FLAGS = 0x1110311;

const OTHER_NAMES = new Map([
  ["1.3.6.1.5.5.7.8.9", { label: "SmtpUTF8Mailbox", tag: Tag.Utf8String }],
  ["1.3.6.1.5.5.7.8.5", { label: "XmppAddr", tag: Tag.Utf8String }],
  ["1.3.6.1.5.5.7.8.7", { label: "SRVName", tag: Tag.Ia5String }],
  ["1.3.6.1.4.1.311.20.2.3", { label: "UPN", tag: Tag.Utf8String }],
  ["1.3.6.1.5.5.7.8.8", { label: "NAIRealm", tag: Tag.Utf8String }],
]);

export function identify(element: Element | undefined): Identifier {
  return (element && native().nameIdentifier(element.whole)) ?? malformed();
}

export function printGeneralName(name: Element | undefined): string {
  switch (name?.tag) {
    case Kind.Dns:
      return `DNS:${quote(name.content, "latin1")}`;
    case Kind.Email:
      return `email:${quote(name.content, "latin1")}`;
    case Kind.Uri:
      return `URI:${quote(name.content, "latin1")}`;
    case Kind.Directory:
      return `DirName:${quote(native().printName(name.content, DIRECTORY_FLAGS) ?? malformed(), "utf8")}`;
    case Kind.Address:
      return `IP Address:${printAddress(name.content)}`;
    case Kind.RegisteredId:
      return `Registered ID:${identify(readElement(Uint8Array.from(name.whole).fill(Tag.Identifier, 0, 1)))[0]}`;
    case Kind.Other:
      return `othername:${printOtherName(name)}`;
    case Kind.X400:
      return "X400Name:<unsupported>";
    case Kind.EdiParty:
      return "EdiPartyName:<unsupported>";
    default:
      malformed();
  }
}

/** Node's `toLegacyObject` asks its TLS module for this: to turn the lines of `infoAccess` into a list for each method. */
export function translatePeerCertificate(certificate: { infoAccess?: unknown }): object {
  if (typeof certificate.infoAccess !== "string") return certificate;
  const locations: Record<string, string[]> = Object.create(null);
  for (const [, method, location] of certificate.infoAccess.matchAll(/^([^:\n]*):([^\n]*)/gm)) {
    (locations[method] ??= []).push(location.startsWith('"') ? JSON.parse(location) : location);
  }
  return Object.assign(certificate, { infoAccess: locations });
}

function printAddress(bytes: Uint8Array): string {
  if (bytes.length === 4) return bytes.join(".");
  if (bytes.length !== 16) return `<invalid length=${bytes.length}>`;
  return Array.from({ length: 8 }, (_, group) =>
    (bytes[2 * group] * 256 + bytes[2 * group + 1]).toString(16).toUpperCase(),
  ).join(":");
}

function printOtherName(name: Element): string {
  const [type, wrapper] = childrenOf(name);
  const known = OTHER_NAMES.get(identify(type)[0]);
  const value = childrenOf(wrapper)[0] ?? malformed();
  if (value.tag !== known?.tag) return "<unsupported>";
  return quote(value.content, known.tag === Tag.Utf8String ? "utf8" : "latin1", `${known.label}:`);
}

/** What is quoted is a JSON string. */
function quote(bytes: Uint8Array, encoding: "latin1" | "utf8", prefix: string = ""): string {
  const text = toText(bytes, encoding);
  // oxlint-disable-next-line no-control-regex -- they are what is escaped
  const escapable = encoding === "utf8" ? /["\\,\0-\x1f\x7f]/g : /["\\,\0-\x1f\x7f-\xff]/g;
  const escaped = text.replace(escapable, (character) =>
    character === '"' || character === "\\"
      ? `\\${character}`
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return escaped === text && !text.includes("'") ? prefix + text : `"${prefix}${escaped}"`;
}

function malformed(): never {
  throw new MalformedDer();
}
