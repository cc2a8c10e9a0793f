// Parsing and changing URLs. Node's `URL` keeps the whole text, and where its parts are.

import { withCode } from "../errors.ts";
import { host, type ParsedUrl } from "../host.ts";
import { library } from "../library.ts";

/** In the order of Node's numbers for them. */
const PARTS = ["protocol", "host", "hostname", "port", "username", "password", "pathname", "search", "hash", "href"];
const SCHEMES = ["http", "", "https", "ws", "ftp", "wss", "file"];
const OTHER_SCHEME = 1;

const OMITTED = 2 ** 32 - 1;

/** Of the URL that was last returned. */
const urlComponents = new Uint32Array(9);

export default function url(): object {
  return {
    urlComponents,
    parse,
    pathToFileURL,
    format,
    canParse: (text: string, base?: string): boolean => host.parseUrl(text, base) !== undefined,
    update(href: string, part: number, value: string): string | false {
      const changed = host.changeUrl(href, PARTS[part], value);
      return changed ? publish(changed) : false;
    },
    getOrigin: (text: string): string | undefined => library("url").URL.parse(text)?.origin,
    domainToASCII: hostOf,
    domainToUnicode: (name: string): string => host.domainToUnicode(hostOf(name)),
  };
}

function parse(input: string, base: string | undefined, shouldThrow: boolean): string | undefined {
  const parsed = host.parseUrl(input, base);
  if (parsed || !shouldThrow) return parsed && publish(parsed);
  throw invalid(input, base);
}

function invalid(input: string, base: string | undefined): Error {
  return Object.assign(
    withCode(new TypeError("Invalid URL"), "ERR_INVALID_URL"),
    { input },
    base !== undefined && { base },
  );
}

/** Node's offsets differ from the engine's in taking in the colon, and in leaving the `@` to the host. */
function publish([
  href,
  schemeEnd,
  usernameEnd,
  hostStart,
  hostEnd,
  port,
  pathStart,
  query,
  fragment,
]: ParsedUrl): string {
  const scheme = SCHEMES.indexOf(href.slice(0, schemeEnd));
  urlComponents[0] = schemeEnd + 1;
  urlComponents[1] = usernameEnd;
  urlComponents[2] = href[hostStart - 1] === "@" ? hostStart - 1 : hostStart;
  urlComponents[3] = hostEnd;
  urlComponents[4] = port ?? OMITTED;
  urlComponents[5] = pathStart;
  urlComponents[6] = query ?? OMITTED;
  urlComponents[7] = fragment ?? OMITTED;
  urlComponents[8] = scheme < 0 ? OTHER_SCHEME : scheme;
  return href;
}

function pathToFileURL(path: string, isWindows: boolean, server?: string): string {
  const slashed = isWindows ? path.replaceAll("\\", "/") : path;
  const escape = (mark: string): string => `%${mark.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
  const escaped = slashed.replace(/[\0\t\n\r "#%?[\\\]^|~]/g, escape);
  let parsed = host.changeUrl("file:///", "pathname", escaped)!;
  if (isWindows && server !== undefined && server !== "?") {
    const onServer = host.changeUrl(parsed[0], "hostname", server);
    if (!onServer) throw invalid(path, server);
    parsed = onServer;
  }
  return publish(parsed);
}

function format(href: string, hasFragment: boolean, isUnicode: boolean, hasSearch: boolean, hasAuth: boolean): string {
  const copy: URL = new (library("url").URL)(href);
  if (!hasFragment) copy.hash = "";
  if (!hasSearch) copy.search = "";
  if (!hasAuth) copy.username = copy.password = "";
  if (!isUnicode) return copy.href;
  const [text, , , start, end] = host.parseUrl(copy.href, undefined)!;
  return text.slice(0, start) + host.domainToUnicode(text.slice(start, end)) + text.slice(end);
}

/** The name as the host of a URL would have it, or nothing if it cannot be one. */
function hostOf(name: string): string {
  const parsed = host.changeUrl("ws://x", "hostname", name);
  return parsed ? parsed[0].slice(parsed[3], parsed[4]) : "";
}
