// Which locale's data serves for a tag. Another region's never does, since its forms would pass for the right ones.

import { unsupported } from "../errors.ts";
import LOCALES from "../lazy/locales.json";

export const DEFAULT_LOCALE = "en-US";

/** The tags that mean the same as a locale that we have. */
const SYNONYMS: Record<string, string> = {
  "de-de": "de",
  "en-us": "en",
  "es-es": "es",
  "fr-fr": "fr",
  "it-it": "it",
  "ja-jp": "ja",
  "ko-kr": "ko",
  "nl-nl": "nl",
  "pl-pl": "pl",
  "pt-br": "pt",
  "ru-ru": "ru",
  "sv-se": "sv",
  "tr-tr": "tr",
  "zh-cn": "zh",
  "zh-hans": "zh",
  "zh-hans-cn": "zh",
  "zh-hant-tw": "zh-Hant",
  "zh-tw": "zh-Hant",
};

export function tags(locales: unknown): string[] {
  return [locales ?? []].flat().map(String);
}

export function dataFor(tag: string): string | undefined {
  const plain = tag.toLowerCase().replace(/-[a-z]-.*/, "");
  return (
    LOCALES.find((locale) => locale.toLowerCase() === plain) ??
    (Object.hasOwn(SYNONYMS, plain) ? SYNONYMS[plain] : undefined)
  );
}

/** Node.js would have the first that is asked for, so no later one will do. */
export function chooseLocale(locales: unknown): string {
  const [chosen = DEFAULT_LOCALE] = tags(locales).filter((tag) => tag !== "default");
  if (!dataFor(chosen)) throw unsupported(`Intl's data for the locale ${chosen}`);
  return chosen;
}
