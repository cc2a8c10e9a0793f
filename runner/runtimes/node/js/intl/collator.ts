// `Intl.Collator` and `localeCompare`, on the engine's ICU4X, which has every locale.

import { host } from "../host.ts";
import { DEFAULT_LOCALE, tags } from "./locales.ts";

type Compare = (left: string, right: string) => number;

/** A sort calls `localeCompare` over and over with the same arguments. */
let latest: { key: string; compare: Compare } | undefined;

export function Collator(this: unknown, locales?: unknown, options?: Intl.CollatorOptions): object {
  const resolved = resolve(locales, options);
  const compare = host.newCollator(resolved.locale, resolved);
  return Object.defineProperties(this instanceof Collator ? this : Object.create(Collator.prototype), {
    compare: { value: (left: unknown, right: unknown): number => compare(String(left), String(right)) },
    resolvedOptions: { value: (): object => ({ ...resolved }) },
  });
}

Collator.supportedLocalesOf = tags;

export function compareStrings(
  left: string,
  right: string,
  locales: unknown,
  options: Intl.CollatorOptions | undefined,
): number {
  const key = locales === undefined && options === undefined ? "" : `${locales} ${JSON.stringify(options)}`;
  if (latest?.key !== key) {
    const resolved = resolve(locales, options);
    latest = { key, compare: host.newCollator(resolved.locale, resolved) };
  }
  return latest.compare(left, right);
}

function resolve(locales: unknown, options: Intl.CollatorOptions = {}): Intl.ResolvedCollatorOptions {
  // A word such as "default" or "generic" is a valid tag for no language, which ICU4X would refuse.
  const [locale = DEFAULT_LOCALE] = tags(locales).filter((tag) => !/^[a-z]{5,8}(-|$)/i.test(tag));
  return {
    locale: options.collation ? `${locale}-u-co-${options.collation}` : locale,
    usage: options.usage ?? "sort",
    sensitivity: options.sensitivity ?? "variant",
    ignorePunctuation: Boolean(options.ignorePunctuation),
    collation: options.collation ?? "default",
    numeric: Boolean(options.numeric),
    caseFirst: options.caseFirst ?? "false",
  };
}
