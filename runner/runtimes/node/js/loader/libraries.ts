// The libraries that are known to do nothing but define things, and which of them a package uses.

import CONSTANTS from "../bindings/constants.json";
import { asBuffer } from "../bytes.ts";
import { host, Stat } from "../host.ts";
import { attempt } from "../system_errors.ts";
import { isCacheOpen, LIBRARIES_FILE, recallFact, rememberFact } from "./cache.ts";

const { files } = host;
const { O_APPEND, O_CREAT, O_RDONLY, O_WRONLY } = CONSTANTS.fs;

/** Nearly every server has some of these. They are in its basic memory too. */
const BASIC: RegExp[] = [
  /\/node_modules\/@modelcontextprotocol\/sdk\/dist\/(esm\/|cjs\/)?(types|server\/(index|mcp|stdio))\.js$/,
  /\/node_modules\/@modelcontextprotocol\/server\/dist\/(index|stdio)\.[cm]js$/,
  /\/node_modules\/zod\/((v3|v4|v4-mini|mini|lib)\/)?index\.[cm]?js$/,
];

/** Whatever imports `debug` or `depd`, as Express and axios do, looks at its surroundings, and is not among them. */
const FURTHER: Set<string> = new Set(
  `@modelcontextprotocol/client @modelcontextprotocol/core @opentelemetry/api
  @opentelemetry/semantic-conventions acorn ajv ajv-formats cheerio commander content-type date-fns dayjs diff
  entities eventsource-parser graphql hono htmlparser2 iconv-lite jmespath jose js-yaml lodash lodash-es luxon
  marked mime-db mime-types minimatch node-fetch parse5 qs remeda rxjs tldts tough-cookie turndown undici
  whatwg-url yaml zod zod-to-json-schema`.split(/\s+/),
);

const FACT = "libraries";

/** How a line begins that names a part of `Intl`, and not a file. */
const INTL = "Intl ";

/** A caller may choose the locale, and the dates of each take 7 MB of every later instance. */
const MAX_LOCALES = 2;

/**
 * Has `file` loaded ahead from the next start on, if it is the main module of one of those libraries. Their
 * other files may be programs, or plug-ins that change them.
 */
export function noteModule(file: string, specifier: string, importer: string): void {
  if (BASIC.some((pattern) => pattern.test(file))) {
    const known = basicLibraries();
    if (!known.includes(file)) rememberFact(FACT, [...known, file].join("\n"));
  } else if (isFurther(file) && specifier === packageOf(file) && !isLibrary(importer)) {
    if (!furtherLibraries().includes(file)) append(`${file}\n`);
  }
}

export function basicLibraries(): string[] {
  return recallFact(FACT)?.split("\n") ?? [];
}

export function furtherLibraries(): string[] {
  return listed().filter(isFurther);
}

/** Has a part of `Intl` loaded ahead from the next start on, with its data for `locale`. */
export function noteIntl(part: string, locale: string): void {
  if (!isCacheOpen()) return;
  const noted = intlParts().filter(([other]) => other === part);
  if (noted.length < MAX_LOCALES && !noted.some(([, other]) => other === locale)) append(`${INTL}${part} ${locale}\n`);
}

export function intlParts(): [part: string, locale: string][] {
  const lines = listed().filter((line) => line.startsWith(INTL));
  return lines.map((line) => line.slice(INTL.length).split(" ") as [string, string]);
}

/** The runner makes the saved memory again whenever this list has grown. */
function listed(): string[] {
  const fd = attempt(() => files.open(LIBRARIES_FILE, O_RDONLY, 0));
  if (fd === undefined) return [];
  const text = attempt(() => asBuffer(files.read(fd, files.fstat(fd)[Stat.Size], 0)).toString());
  files.close(fd);
  return (text ?? "").split("\n");
}

function append(line: string): void {
  const fd = attempt(() => files.open(LIBRARIES_FILE, O_WRONLY | O_APPEND | O_CREAT, 0o666));
  if (fd === undefined) return;
  attempt(() => files.write(fd, line, undefined));
  files.close(fd);
}

function isFurther(file: string): boolean {
  return FURTHER.has(packageOf(file)) && /\.[cm]?js$/.test(file);
}

/** What such a one imports is loaded with it. */
function isLibrary(file: string): boolean {
  return isFurther(file) || /\/@modelcontextprotocol\/sdk\/dist\/\w+\/(validation|server\/(index|mcp|zod))/.test(file);
}

function packageOf(file: string): string {
  return /.*\/node_modules\/((@[^/]+\/)?[^/]+)/.exec(file)?.[1] ?? "";
}
