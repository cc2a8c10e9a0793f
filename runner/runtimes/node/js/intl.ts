// Intl, which QuickJS lacks. FormatJS supplies most of it, a part and a locale at a time as they
// are first used: servers often make a formatter that they never call.

import { lacking, unsupported } from "./errors.ts";
import LOCALES from "./lazy/locales.json";
import { timeZone } from "./process.ts";
import { useScript } from "./scripts.ts";

type Part = "intl-core" | "intl-dates" | "intl-segmenter";
type Api = Record<string, any>;

const DEFAULT_LOCALE = "en-US";

const intl: Api = {};
/** FormatJS installs itself here, and finds its other parts here. */
const formatjs: Api = {};
const loaded = new Set<string>();

export function installIntl(): void {
  for (const name of ["ListFormat", "NumberFormat", "PluralRules", "RelativeTimeFormat"]) intl[name] = deferred(name, "intl-core");
  Object.assign(intl, {
    DateTimeFormat: deferred("DateTimeFormat", "intl-dates"),
    Segmenter: deferred("Segmenter", "intl-segmenter"),
    Collator,
    Locale: function Locale(...args: unknown[]): unknown {
      return new (load("intl-core").Locale)(...args);
    },
    getCanonicalLocales: (locales: unknown): string[] => load("intl-core").getCanonicalLocales(locales),
    supportedValuesOf(key: string): string[] {
      if (key !== "timeZone") throw unsupported(`Intl.supportedValuesOf("${key}")`);
      return Object.keys(load("intl-dates").DateTimeFormat.tzData).sort();
    },
    DisplayNames: lacking("Intl.DisplayNames"),
    DurationFormat: lacking("Intl.DurationFormat"),
  });
  Object.assign(globalThis, { Intl: intl });
  installMethods();
}

/** A constructor whose instances stand for FormatJS's, which are made when first asked anything. */
function deferred(name: string, part: Part): Function {
  function create(locales: unknown, options: Api | undefined): Api {
    const chosen = part === "intl-segmenter" ? locales : chooseLocale(locales);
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
        if (name === "DateTimeFormat" && key === "format") return (date: unknown): string => withPlainSpaces(value(date));
        return typeof value === "function" ? value.bind(real) : value;
      },
    });
  }
  Object.defineProperty(Constructor, "name", { value: name });
  return Object.assign(Constructor, { supportedLocalesOf: (locales: unknown): string[] => tags(locales).filter(dataFor) });
}

/** Unicode puts a narrow space before "PM". Node does not, since so many programs parse what they format. */
function withPlainSpaces(date: string): string {
  return date.replaceAll("\u202f", " ");
}

function defaultDateOptions(): Intl.ResolvedDateTimeFormatOptions {
  return { locale: DEFAULT_LOCALE, calendar: "gregory", numberingSystem: "latn", timeZone, year: "numeric", month: "numeric", day: "numeric" };
}

function withTimeZone(options: Api | undefined): Api {
  return { ...options, timeZone: options?.timeZone ?? timeZone };
}

/** Loads a part, and its data for a locale. FormatJS sees its own Intl meanwhile. */
function load(part: Part, locale: string = DEFAULT_LOCALE): Api {
  const key = `${part} ${locale}`;
  if (loaded.has(key)) return formatjs;
  const withData = (name: Part): string[] => [name, `${name}-en`, `${name}-${dataFor(locale)}`];
  const scripts = part === "intl-segmenter" ? [part] : [...withData("intl-core"), ...withData(part)];
  Object.assign(globalThis, { Intl: formatjs });
  try {
    for (const script of scripts) useScript(script);
  } finally {
    Object.assign(globalThis, { Intl: intl });
    if (formatjs.Locale) intl.Locale = formatjs.Locale;
    installMethods();
  }
  loaded.add(key);
  return formatjs;
}

function tags(locales: unknown): string[] {
  return [locales ?? []].flat().map(String);
}

function dataFor(tag: string): string | undefined {
  const [language, region] = tag.toLowerCase().split("-");
  return LOCALES.find((locale) => locale.toLowerCase() === `${language}-${region}`) ?? LOCALES.find((locale) => locale === language);
}

function chooseLocale(locales: unknown): string {
  const wanted = tags(locales).filter((tag) => tag !== "default");
  const chosen = wanted.length > 0 ? wanted.find(dataFor) : DEFAULT_LOCALE;
  if (!chosen) throw unsupported(`Intl's data for the locale ${wanted[0]}`);
  return chosen;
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
  localeCompare(this: string, other: unknown, _locales?: unknown, options?: Intl.CollatorOptions): number {
    return collate(String(this), String(other), options ?? {});
  },
};

/** FormatJS puts its own in their place as it loads. */
function installMethods(): void {
  const methods: [object, object][] = [
    [Number.prototype, numberMethods],
    [BigInt.prototype, numberMethods],
    [Date.prototype, dateMethods],
    [String.prototype, stringMethods],
  ];
  for (const [prototype, own] of methods) {
    for (const [name, value] of Object.entries(own)) Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}

/** Unicode's default order for Latin text, whatever the locale. Other scripts go by code point. */
function Collator(_locales?: unknown, options: Intl.CollatorOptions = {}): object {
  return Object.assign(Object.create(Collator.prototype), {
    compare: (a: unknown, b: unknown): number => collate(String(a), String(b), options),
    resolvedOptions: () => ({ locale: DEFAULT_LOCALE, usage: "sort", sensitivity: "variant", numeric: false, ...options }),
  });
}

/** ASCII's marks as Unicode sorts them, which is before the digits. */
const PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

function collate(a: string, b: string, { sensitivity = "variant", numeric, ignorePunctuation, caseFirst }: Intl.CollatorOptions): number {
  const order = (key: (text: string) => string): number => {
    const [first, second] = [key(a), key(b)];
    return first < second ? -1 : Number(first > second);
  };
  const accented = (text: string): string => {
    if (ignorePunctuation) text = text.replace(/[\p{P}\s]/gu, "");
    if (numeric) text = text.replace(/\d+/g, (digits) => digits.padStart(32, "0"));
    return text.normalize("NFD");
  };
  const cased = (text: string): string => accented(text).replace(/\p{M}/gu, "");
  const rank = (mark: string): string => `\0${String.fromCharCode(PUNCTUATION.indexOf(mark))}`;
  const base = (text: string): string => cased(text).toLowerCase().replace(/[\t\n\r -/:-@[-`{-~]/g, rank);
  const byAccent = (): number => (["accent", "variant"].includes(sensitivity) ? order((text) => accented(text).toLowerCase()) : 0);
  const byCase = (): number => (["case", "variant"].includes(sensitivity) ? order(cased) * (caseFirst === "upper" ? 1 : -1) : 0);
  return order(base) || byAccent() || byCase() || 0;
}
