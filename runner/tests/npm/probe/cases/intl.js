import assert from "node:assert/strict";

const moment = new Date("2026-07-04T15:05:09Z");
const same = assert.equal;

export default {
  // It comes first, so that no other part has been loaded for it.
  "segments of text"() {
    assert.equal([...new Intl.Segmenter().segment("e\u0301a")].length, 2);
  },
  "a method that the server has replaced stays so when a part is loaded"() {
    const real = Date.prototype.toLocaleDateString;
    Date.prototype.toLocaleDateString = () => "replaced";
    try {
      new Intl.DateTimeFormat("de").format(moment);
      same(moment.toLocaleDateString(), "replaced");
    } finally {
      Date.prototype.toLocaleDateString = real;
    }
  },
  "a time zone that is an offset"() {
    for (const [zone, hour] of [["UTC+3", 12], ["EST5", 10], ["JST-9", 0], ["UTC0", 15]]) {
      process.env.TZ = zone;
      assert.deepEqual([moment.getHours(), moment.toLocaleString("en-GB", { minute: "numeric" })], [hour, "5"], zone);
    }
  },
  "the local time zone"() {
    process.env.TZ = "America/New_York";
    assert.deepEqual([moment.getHours(), moment.getTimezoneOffset(), new Date("2026-01-04T15:00Z").getHours()], [11, 240, 10]);
    assert.equal(new Date(2026, 6, 4, 11, 5, 9).getTime(), moment.getTime());
    assert.equal(Intl.DateTimeFormat().resolvedOptions().timeZone, "America/New_York");
    same(moment.toLocaleString("en-US"), "7/4/2026, 11:05:09 AM");
    assert.equal(new Date(moment.toLocaleString("en-US", { timeZone: "Asia/Tokyo" })).getHours(), 0);
    process.env.TZ = "UTC";
  },
  "dates"() {
    same(moment.toLocaleDateString("en-US", { weekday: "long", year: "numeric", month: "long", day: "numeric" }), "Saturday, July 4, 2026");
    same(moment.toLocaleTimeString("en-US", { timeZone: "America/Los_Angeles", timeZoneName: "short" }), "8:05:09 AM PDT");
    same(moment.toLocaleDateString("en-CA", { timeZone: "Asia/Tokyo" }), "2026-07-05");
    same(moment.toLocaleString("sv-SE", { timeZone: "Europe/Stockholm" }), "2026-07-04 17:05:09");
    same(new Intl.DateTimeFormat("de-DE", { dateStyle: "long", timeZone: "UTC" }).format(moment), "4. Juli 2026");
    const parts = new Intl.DateTimeFormat("en-US", { hour: "2-digit", hourCycle: "h23", timeZone: "Asia/Kolkata" }).formatToParts(moment);
    assert.deepEqual(parts, [{ type: "hour", value: "20" }]);
    assert.throws(() => new Intl.DateTimeFormat("en", { timeZone: "Mars/Olympus" }), RangeError);
  },
  "numbers"() {
    assert.deepEqual([1234567, -1000, 12.3456].map((number) => number.toLocaleString()), ["1,234,567", "-1,000", "12.346"]);
    same(new Intl.NumberFormat("de-DE", { style: "currency", currency: "EUR" }).format(1234.5), "1.234,50\xa0€");
    same(new Intl.NumberFormat("en", { notation: "compact" }).format(1_500_000), "1.5M");
    same((0.256).toLocaleString("en-US", { style: "percent" }), "26%");
  },
  "words"() {
    same(new Intl.RelativeTimeFormat("en", { numeric: "auto" }).format(-1, "day"), "yesterday");
    same(new Intl.ListFormat("en").format(["a", "b", "c"]), "a, b, and c");
    assert.equal(new Intl.PluralRules("en", { type: "ordinal" }).select(22), "two");
    assert.deepEqual([...new Intl.Segmenter().segment("e\u0301👨‍👩‍👧")].map(({ segment }) => segment), ["e\u0301", "👨‍👩‍👧"]);
  },
  "Turkish case"() {
    assert.deepEqual(["Iİ".toLocaleLowerCase("tr"), "iı".toLocaleUpperCase("tr-TR"), "I".toLocaleLowerCase()], ["ıi", "İI", "i"]);
  },
  "sorting"() {
    assert.equal(Intl.Collator("generic", { sensitivity: "base" }).compare("é", "E"), 0);
    assert.deepEqual(["b", "Z", "é", "a", "A", "_x", "1", "f"].sort((a, b) => a.localeCompare(b)), ["_x", "1", "a", "A", "b", "é", "f", "Z"]);
    assert.deepEqual(["a10", "a9"].sort(new Intl.Collator("en", { numeric: true }).compare), ["a9", "a10"]);
    assert.equal("É".localeCompare("e", "en", { sensitivity: "base" }), 0);
  },
  "around a change of the clocks"() {
    process.env.TZ = "America/New_York";
    const walls = ["2026-03-08T01:30", "2026-03-08T02:30", "2026-03-08T06:30", "2026-11-01T01:30", "2026-11-01T03:00"];
    assert.deepEqual(walls.map((wall) => new Date(wall).toISOString().slice(11, 16)), ["06:30", "07:30", "10:30", "05:30", "08:00"]);
    same(String(moment), "Sat Jul 04 2026 11:05:09 GMT-0400 (Eastern Daylight Time)");
    process.env.TZ = "UTC";
  },
  "each region has its own forms"() {
    const forms = ["es-MX", "fr-CA", "zh-TW", "en-IN"].map((locale) => [(1234567.5).toLocaleString(locale), moment.toLocaleDateString(locale)]);
    assert.deepEqual(forms, [["1,234,567.5", "4/7/2026"], ["1\xa0234\xa0567,5", "2026-07-04"], ["1,234,567.5", "2026/7/4"], ["12,34,567.5", "4/7/2026"]]);
  },
};
