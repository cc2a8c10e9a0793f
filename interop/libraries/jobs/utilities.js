// Loggers, dates and tokens.

import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { failureOf, newFolder } from "../helpers.js";

const CLAIMS = { sub: "thé", iat: 1e9 };

/** The last half hour before the clocks go forward in Paris. */
const MOMENT = "2026-03-29T00:30:00Z";

export default {
  async pino() {
    const { default: pino } = await import("pino");
    const file = join(newFolder(), "log");
    const destination = pino.destination({ dest: file, sync: false });
    const log = pino({ base: null, timestamp: false, redact: ["key", "err.stack"] }, destination);
    log.child({ pot: 1n }).info({ key: "secret" }, "brewing %s %j", "thé", [1]);
    log.error(new RangeError("too hot", { cause: new Error("boiled") }));
    destination.end();
    await once(destination, "close");
    return readFileSync(file, "utf8");
  },

  async winston() {
    const { createLogger, format, transports } = (await import("winston")).default;
    const filename = join(newFolder(), "logs/log");
    const transport = new transports.File({ filename });
    const log = createLogger({ format: format.combine(format.splat(), format.prettyPrint()), transports: [transport] });
    log.info("brewing %s", "thé", { sizes: new Map([[1, new Set("a")]]) });
    log.debug("unseen");
    await Promise.all([once(transport, "finish"), log.end()]);
    return readFileSync(filename, "utf8");
  },

  async dayjs() {
    const { default: dayjs } = await import("dayjs");
    for (const plugin of ["utc", "timezone"]) dayjs.extend((await import(`dayjs/plugin/${plugin}.js`)).default);
    return [dayjs(MOMENT).add(1, "hour").tz("Europe/Paris").format(), dayjs.tz("2026-11-01 01:30", "America/New_York").toISOString(), dayjs("March 7, 2026 10:00").format()];
  },

  async luxon() {
    const { DateTime, Duration } = await import("luxon");
    const moment = DateTime.fromISO(MOMENT, { zone: "Europe/Paris" });
    return [
      moment.plus({ hours: 1 }).toISO(),
      ["en-US", "fr", "ja"].map((locale) => moment.setLocale(locale).toLocaleString(DateTime.DATETIME_FULL)),
      moment.toFormat("cccc d LLLL, ZZZZ"),
      moment.toRelative({ base: moment.plus({ days: 3 }) }),
      Duration.fromObject({ hours: 1, minutes: 30 }).toHuman(),
    ];
  },

  async "date-fns"() {
    const { addBusinessDays, format, formatDistance, intlFormat, parse } = await import("date-fns");
    return [format(addBusinessDays(MOMENT, 7), "PPPPpp"), formatDistance(MOMENT, 1e12), parse("7 Mar 26", "d MMM yy", MOMENT), intlFormat(MOMENT, { dateStyle: "long" }, { locale: "de" })];
  },

  async jose() {
    const jose = await import("jose");
    const results = [await new jose.SignJWT(CLAIMS).setProtectedHeader({ alg: "HS256" }).sign(new Uint8Array(32))];
    for (const alg of ["ES256", "EdDSA", "PS256"]) {
      const { privateKey, publicKey } = await jose.generateKeyPair(alg);
      const token = await new jose.SignJWT(CLAIMS).setProtectedHeader({ alg }).sign(privateKey);
      const keys = jose.createLocalJWKSet({ keys: [await jose.exportJWK(publicKey)] });
      results.push((await jose.jwtVerify(token, keys)).payload, await failureOf(() => jose.jwtVerify(token.replace(/\.[^.]*/, ".e30"), keys)));
    }
    const { privateKey, publicKey } = await jose.generateKeyPair("ECDH-ES+A256KW");
    const sealed = await new jose.EncryptJWT(CLAIMS).setProtectedHeader({ alg: "ECDH-ES+A256KW", enc: "A256GCM" }).encrypt(publicKey);
    return [...results, (await jose.jwtDecrypt(sealed, privateKey)).payload];
  },

  async jsonwebtoken() {
    const { default: jwt } = await import("jsonwebtoken");
    const encodings = { publicKeyEncoding: { type: "spki", format: "pem" }, privateKeyEncoding: { type: "pkcs8", format: "pem" } };
    const rsa = generateKeyPairSync("rsa", { modulusLength: 2048, ...encodings });
    const ec = generateKeyPairSync("ec", { namedCurve: "P-384", ...encodings });
    return [
      jwt.sign(CLAIMS, "secret"),
      jwt.verify(jwt.sign(CLAIMS, rsa.privateKey, { algorithm: "RS256" }), rsa.publicKey),
      jwt.verify(jwt.sign(CLAIMS, createPrivateKey(ec.privateKey), { algorithm: "ES384" }), ec.publicKey),
      await failureOf(() => jwt.verify(jwt.sign(CLAIMS, "secret", { expiresIn: 1 }), "secret")),
      await failureOf(() => jwt.verify(jwt.sign(CLAIMS, "secret"), "another")),
    ];
  },
};
