// Intl, which QuickJS lacks. FormatJS supplies most of it, a part and a locale at a time as they
// are first used: servers often make a formatter that they never call.

import { defineLazily } from "../bindings/util.ts";
import { timeZone } from "../environment.ts";
import { lacking, unsupported } from "../errors.ts";
import { Collator, compareStrings } from "./collator.ts";
import { chooseLocale, dataFor, DEFAULT_LOCALE, tags } from "./locales.ts";
import { noteIntl } from "../loader/libraries.ts";
import { useScript } from "../scripts.ts";

type Part = "intl-core" | "intl-dates" | "intl-segmenter";
type Api = Record<string, any>;

const UNSPACED_SCRIPTS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

const intl: Api = {};
/** FormatJS installs itself here, and finds its other parts here. */
const formatjs: Api = {};
const loaded = new Set<string>();

export function installIntl(global: typeof globalThis): void {
  if (!intl.Collator) fillIntl();
  Object.defineProperty(global, "Intl", { value: intl, writable: true, configurable: true });
  installMethods(global);
}

/** Loads what was noted by `load`. For dates that takes most of a second, in which FormatJS parses every pattern. */
export function loadIntlAhead(part: string, locale: string): void {
  const api = load(part as Part, locale);
  if (part === "intl-dates") new api.DateTimeFormat(locale, { timeZone: "UTC" });
}

function fillIntl(): void {
  for (const name of ["ListFormat", "NumberFormat", "PluralRules", "RelativeTimeFormat"])
    intl[name] = deferred(name, "intl-core");
  Object.assign(intl, {
    DateTimeFormat: deferred("DateTimeFormat", "intl-dates"),
    Segmenter: deferred("Segmenter", "intl-segmenter"),
    Collator,
    getCanonicalLocales: (locales: unknown): string[] => load("intl-core").getCanonicalLocales(locales),
    supportedValuesOf(key: string): string[] {
      if (key !== "timeZone") throw unsupported(`Intl.supportedValuesOf("${key}")`);
      return Object.keys(load("intl-dates").DateTimeFormat.tzData).sort();
    },
    DisplayNames: lacking("Intl.DisplayNames"),
    DurationFormat: lacking("Intl.DurationFormat"),
  });
  defineLazily(intl, "Locale", () => load("intl-core").Locale, false);
}

/** A constructor whose instances stand for FormatJS's, which are made when first asked anything. */
function deferred(name: string, part: Part): Function {
  function create(locales: unknown, options: Api | undefined): Api {
    const chosen = part === "intl-segmenter" ? locales : chooseLocale(locales);
    if (name === "DateTimeFormat") requireGregorian(chosen as string, options);
    const api = load(part, part === "intl-segmenter" ? undefined : (chosen as string));
    return new api[name](chosen, name === "DateTimeFormat" ? withTimeZone(options) : options);
  }
  function Constructor(locales?: unknown, options?: Api): object {
    // Programs try a time zone in the constructor to find out whether it is valid.
    let real: Api | undefined = options?.timeZone === undefined ? undefined : create(locales, options);
    return new Proxy(Object.create(Constructor.prototype), {
      get(own: Api, key: string): unknown {
        if (key in own) return own[key];
        // Asking for the local zone is common, and should not cost the loading of every zone.
        if (name === "DateTimeFormat" && key === "resolvedOptions" && !locales && !options) return defaultDateOptions;
        const value = (real ??= create(locales, options))[key];
        if (name === "DateTimeFormat" && key === "format")
          return (date: unknown): string => withPlainSpaces(value(date));
        if (key === "segment" && options?.granularity === "word")
          return (text: unknown): unknown => value.call(real, withoutUnspacedScripts(String(text)));
        return typeof value === "function" ? value.bind(real) : value;
      },
    });
  }
  Object.defineProperty(Constructor, "name", { value: name });
  return Object.assign(Constructor, {
    supportedLocalesOf: (locales: unknown): string[] => tags(locales).filter(dataFor),
  });
}

/** Unicode puts a narrow space before "PM". Node does not, since so many programs parse what they format. */
function withPlainSpaces(date: string): string {
  return date.replaceAll("\u202f", " ");
}

function requireGregorian(locale: string, options: Api | undefined): void {
  const calendar = options?.calendar ?? /-u-(?:.+-)?ca-(\w+)/i.exec(locale)?.[1] ?? "gregory";
  if (calendar !== "gregory") throw unsupported(`Intl's calendar ${calendar}`);
}

function withoutUnspacedScripts(text: string): string {
  if (UNSPACED_SCRIPTS.test(text))
    throw unsupported("Intl's dictionaries, to find the words of text that has no spaces");
  return text;
}

function defaultDateOptions(): Intl.ResolvedDateTimeFormatOptions {
  return {
    locale: DEFAULT_LOCALE,
    calendar: "gregory",
    numberingSystem: "latn",
    timeZone,
    year: "numeric",
    month: "numeric",
    day: "numeric",
  };
}

function withTimeZone(options: Api | undefined): Api {
  return { ...options, timeZone: options?.timeZone ?? timeZone };
}

/** Loads a part, and its data for a locale. FormatJS sees its own Intl meanwhile. */
function load(part: Part, locale: string = DEFAULT_LOCALE): Api {
  const key = `${part} ${locale}`;
  if (loaded.has(key)) return formatjs;
  const withData = (name: Part): string[] => [name, `${name}-en`, `${name}-${dataFor(locale)}`];
  const scripts = part === "intl-segmenter" ? ["intl-core", part] : [...withData("intl-core"), ...withData(part)];
  const restore = saveWhatFormatJsReplaces();
  Object.assign(globalThis, { Intl: formatjs });
  try {
    for (const script of scripts) useScript(script);
  } finally {
    restore();
  }
  loaded.add(key);
  noteIntl(part, dataFor(locale)!);
  return formatjs;
}

const numberMethods = {
  toLocaleString(this: number | bigint, locales?: unknown, options?: Api): string {
    const value = this.valueOf();
    // By far the commonest use, and it needs no data.
    if (!locales && !options && Number.isSafeInteger(value)) return String(value).replace(/\B(?=(\d{3})+$)/g, ",");
    return new intl.NumberFormat(locales, options).format(value);
  },
};

const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
const DATE_FIELDS = [...Object.keys(DATE), "weekday", "dateStyle"];
const TIME_FIELDS = [...Object.keys(TIME), "dayPeriod", "fractionalSecondDigits", "timeStyle"];

function dateMethod(defaults: Api, fields: string[]): (this: Date, locales?: unknown, options?: Api) => string {
  return function (locales, options) {
    if (Number.isNaN(this.getTime())) return "Invalid Date";
    const hasFields = fields.some((field) => options?.[field] !== undefined);
    return new intl.DateTimeFormat(locales, hasFields ? options : { ...options, ...defaults }).format(this);
  };
}

const dateMethods = {
  toLocaleString: dateMethod({ ...DATE, ...TIME }, [...DATE_FIELDS, ...TIME_FIELDS]),
  toLocaleDateString: dateMethod(DATE, DATE_FIELDS),
  toLocaleTimeString: dateMethod(TIME, TIME_FIELDS),
};

const stringMethods = {
  localeCompare(this: string, other: unknown, locales?: unknown, options?: Intl.CollatorOptions): number {
    return compareStrings(String(this), String(other), locales, options);
  },
  toLocaleLowerCase(this: string, locales?: unknown): string {
    const text = String(this);
    return (hasDotlessI(locales) ? text.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı") : text).toLowerCase();
  },
  toLocaleUpperCase(this: string, locales?: unknown): string {
    const text = String(this);
    return (hasDotlessI(locales) ? text.replaceAll("i", "İ") : text).toUpperCase();
  },
};

/** Turkish and Azerbaijani have it. Greek and Lithuanian have rules for their accents, which are not here. */
function hasDotlessI(locales: unknown): boolean {
  const language = tags(locales)[0]?.split("-")[0].toLowerCase();
  if (language === "el" || language === "lt") throw unsupported(`Intl's rules of case for the locale ${language}`);
  return language === "tr" || language === "az";
}

function methodsByPrototype({ Number, BigInt, Date, String }: typeof globalThis): [object, object][] {
  return [
    [Number.prototype, numberMethods],
    [BigInt.prototype, numberMethods],
    [Date.prototype, dateMethods],
    [String.prototype, stringMethods],
  ];
}

function installMethods(global: typeof globalThis): void {
  for (const [prototype, methods] of methodsByPrototype(global)) {
    for (const [name, value] of Object.entries(methods))
      Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}

/** Returns what puts them back. They may be the server's own by now. */
function saveWhatFormatJsReplaces(): () => void {
  const places: [object, object][] = [[globalThis, { Intl: intl }], ...methodsByPrototype(globalThis)];
  const saved = places.flatMap(([owner, members]) =>
    Object.keys(members).map((name) => ({ owner, name, descriptor: Object.getOwnPropertyDescriptor(owner, name) })),
  );
  return () => {
    for (const { owner, name, descriptor } of saved) if (descriptor) Object.defineProperty(owner, name, descriptor);
  };
}
