import assert from "node:assert/strict";
import crypto from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { Readable, Transform, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import url from "node:url";
import util from "node:util";
import zlib from "node:zlib";

export default {
  "parseArgs reads the server's own arguments"() {
    assert.deepEqual(util.parseArgs({ strict: false }).positionals, process.argv.slice(2));
  },
  "buffers and text"() {
    assert.equal(Buffer.from("é😀").toString("base64"), "w6nwn5iA");
    assert.equal(Buffer.from("w6k_Pw\n", "base64").toString("hex"), "c3a93f3f");
    assert.equal(Buffer.from([251, 255]).toString("base64url"), "-_8");
    assert.equal(new TextDecoder("windows-1252").decode(new Uint8Array([0xe9])), "é");
    assert.deepEqual([...new TextEncoder().encode("\uD800")], [0xef, 0xbf, 0xbd]);
    assert.equal(atob(btoa("é")), "é");
    const line = Buffer.from("é\nb\n");
    assert.deepEqual([line.indexOf("\n"), line.indexOf("\n", 3), line.indexOf("é"), line.indexOf("b", "utf16le")], [2, 4, 0, -1]);
    assert.deepEqual([...Buffer.alloc(2, 257), ...Buffer.alloc(2).fill(7, 1), ...Buffer.alloc(2, "é")], [1, 1, 0, 7, 0xc3, 0xa9]);
  },
  "ranges, searches and order in a buffer"() {
    const bytes = Buffer.from([0x61, 0xc3, 0xa9, 0, 0xf0, 0x9f, 0x61, 0xc3, 0xa9]);
    const texts = [[], ["utf8", 1, 3], ["utf8", 2], ["utf8", 5, 2], ["utf8", -1, 99], ["UTF8", 1.5, "3"], ["latin1", 1, 4], ["hex", 7, 99], ["hex", 0, 0]];
    assert.deepEqual(texts.map((range) => bytes.toString(...range)), ["aé\0\uFFFDaé", "é", "\uFFFD\0\uFFFDaé", "", "aé\0\uFFFDaé", "é", "Ã©\0", "c3a9", ""]);
    const searches = [["aé", 1], [Buffer.from([0, 0xf0])], ["aé", -3], ["b"], ["", 4], ["", 99], ["a", 99], [0xa9, 3], ["c3a9", "hex"]];
    assert.deepEqual(searches.map((search) => bytes.indexOf(...search)), [6, 3, 6, -1, 4, 9, -1, 8, 1]);
    const [short, long] = [bytes.subarray(6, 8), bytes.subarray(0, 3)];
    assert.deepEqual([Buffer.compare(short, long), Buffer.compare(long, short), long.equals(bytes.subarray(6))], [-1, 1, true]);
    assert.throws(() => Buffer.compare("a", long), { code: "ERR_INVALID_ARG_TYPE" });
  },
  "text in each encoding, well formed or not"() {
    const texts = [
      ["base64", ["+/8=", "+/8", "-_8", " +/\n8= ", "+/8=YQ==", "+/8!", "YR", "Y", ""], ["fbff", "fbff", "fbff", "fbff", "fbff", "fbff", "61", "", ""]],
      ["base64url", ["-_8", "-_8=", "+/8"], ["fbff", "fbff", "fbff"]],
      ["hex", ["fbFF", "fbf", "fbzzff", ""], ["fbff", "fb", "fb", ""]],
      ["latin1", ["aé€", "😀", "\uD83D"], ["61e9ac", "3d00", "3d"]],
      ["ascii", ["aé"], ["61e9"]],
    ];
    for (const [encoding, given, expected] of texts) {
      assert.deepEqual(given.map((text) => Buffer.from(text, encoding).toString("hex")), expected, encoding);
    }
    const bytes = Buffer.from("61e90a610afb", "hex");
    assert.ok(Buffer.isBuffer(bytes) && bytes.subarray(1).readUInt8() === 0xe9);
    assert.deepEqual([bytes.toString("ascii", 0, 3), bytes.toString("base64url", 5), bytes.toString("base64url", 4, 2)], ["ai\n", "-w", ""]);
    const searches = [["\n"], ["a\n"], ["b"], [""], [Buffer.from([0xe9])], ["\n", 3], [0x61]];
    assert.deepEqual(searches.map((search) => bytes.lastIndexOf(...search)), [4, 3, -1, 6, 1, 2, 3]);
  },
  paths() {
    const normal = { "": ".", ".": ".", "./": "./", "/": "/", "//a//b/": "/a/b/", "/../a/..": "/", "a/../..": "..", "../../a/./é/../": "../../a/", "a/..": ".", "a/../": "./", "...": "...", "\uD800/./a": "\uD800/a" };
    for (const [given, expected] of Object.entries(normal)) assert.equal(path.normalize(given), expected, given);
    const resolved = [path.resolve("x", "/a", "", "b/", "../c/"), path.resolve("/", ".."), path.resolve("/a", "."), path.resolve(), path.resolve("a/")];
    assert.deepEqual(resolved, ["/a/c", "/", "/a", process.cwd(), path.join(process.cwd(), "a")]);
    assert.deepEqual([path.join("a", "", "../b/"), path.relative("/a/b", "/a/c/d")], ["b/", "../c/d"]);
    assert.throws(() => path.resolve("/a", 1), { code: "ERR_INVALID_ARG_TYPE" });
    assert.throws(() => path.normalize(), { code: "ERR_INVALID_ARG_TYPE" });
  },
  "the language's own functions are not wrapped"() {
    const functions = [WeakMap.prototype.set, WeakMap.prototype.delete, WeakSet.prototype.add, WeakSet.prototype.delete, Reflect.setPrototypeOf];
    assert.deepEqual(functions.map(({ name }) => name), ["set", "delete", "add", "delete", "setPrototypeOf"]);
  },
  "hashes and ciphers"() {
    assert.equal(crypto.createHash("sha256").update("abc").digest("hex").slice(0, 16), "ba7816bf8f01cfea");
    assert.equal(crypto.hash("md5", "abc"), "900150983cd24fb0d6963f7d28e17f72");
    assert.equal(crypto.createHmac("sha1", "key").update("abc").digest("base64"), "T9CyFSdu8S8rPkyOysKBFJi2Vvw=");
    const [key, iv] = [crypto.scryptSync("password", "salt", 32, { N: 16 }), crypto.randomBytes(12)];
    const cipher = crypto.createCipheriv("aes-256-gcm", key, iv);
    const sealed = Buffer.concat([cipher.update("secret"), cipher.final()]);
    const decipher = crypto.createDecipheriv("aes-256-gcm", key, iv).setAuthTag(cipher.getAuthTag());
    assert.equal(Buffer.concat([decipher.update(sealed), decipher.final()]).toString(), "secret");
    assert.match(crypto.randomUUID(), /^[\da-f-]{36}$/);
  },
  async "RSA, by both interfaces"() {
    const { publicKey, privateKey } = crypto.generateKeyPairSync("rsa", { modulusLength: 1024 });
    const pem = privateKey.export({ type: "pkcs8", format: "pem" });
    const signature = crypto.createSign("RSA-SHA256").update("claims").sign(pem);
    const algorithm = { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
    const imported = await globalThis.crypto.subtle.importKey("spki", publicKey.export({ type: "spki", format: "der" }), algorithm, false, ["verify"]);
    assert.equal(await globalThis.crypto.subtle.verify(algorithm, imported, signature, Buffer.from("claims")), true);
    assert.equal(crypto.verify("sha256", Buffer.from("other"), publicKey, signature), false);
  },
  async "compression"() {
    assert.equal(zlib.gunzipSync(Buffer.from("H4sIAAAAAAAAA0tMSgYAwkEkNQMAAAA=", "base64")).toString(), "abc");
    assert.equal(String(await util.promisify(zlib.brotliDecompress)(zlib.brotliCompressSync("abc"))), "abc");
    assert.equal(await text(Readable.from(["a", "bc"]).pipe(zlib.createDeflate()).pipe(zlib.createInflate())), "abc");
    const packed = new Blob(["abc"]).stream().pipeThrough(new CompressionStream("gzip"));
    assert.equal(await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text(), "abc");
  },
  async "streams of both kinds"() {
    const upper = new Transform({ transform: (chunk, _, done) => done(null, String(chunk).toUpperCase()) });
    const web = Readable.toWeb(Readable.from(["a", "b"]).pipe(upper)).pipeThrough(new TextDecoderStream());
    assert.equal((await Array.fromAsync(web)).join(""), "AB");
  },
  "util, URLs and addresses"() {
    assert.equal(util.format("%s %d %o", "a", 1, new Map([[1, { b: 2n }]])), "a 1 Map(1) { 1 => { b: 2n } }");
    assert.equal(util.inspect(class A {}), "[class A]");
    assert.deepEqual({ ...util.parseArgs({ args: ["-f"], options: { force: { type: "boolean", short: "f" } } }).values }, { force: true });
    assert.equal(util.stripVTControlCharacters(util.styleText("red", "a")), "a");
    assert.equal(new URL("../é?a=b c", "https://bücher.example/x/y").href, "https://xn--bcher-kva.example/%C3%A9?a=b%20c");
    assert.deepEqual(["1.2.3.4", "::ffff:1.2.3.4", "1.2.3", "a"].map(net.isIP), [4, 6, 0, 0]);
    const list = new net.BlockList();
    list.addSubnet("10.0.0.0", 8);
    assert.deepEqual([list.check("10.9.9.9"), list.check("11.0.0.0")], [true, false]);
    assert.deepEqual(structuredClone({ a: new Set([new Date(0)]) }), { a: new Set([new Date(0)]) });
    assert.deepEqual([AbortSignal, Buffer, Headers, URL].map(({ name }) => name), ["AbortSignal", "Buffer", "Headers", "URL"]);
  },
  "errors and their stacks"() {
    assert.match(new TypeError("wrong").stack, /^TypeError: wrong\n\s+at .*library\.js:\d+/);
  },
  async "a stream that is cut, damaged or not gzip fails"() {
    const whole = zlib.gzipSync("abc".repeat(1000));
    const inputs = [[whole.subarray(0, -12), "Z_BUF_ERROR"], [Buffer.from(whole).fill(1, whole.length - 6), "Z_DATA_ERROR"], [Buffer.from("plain"), "Z_DATA_ERROR"]];
    for (const [input, code] of inputs) await assert.rejects(text(zlib.createGunzip().end(input)), { code });
    assert.equal(String(zlib.zstdDecompressSync(zlib.zstdCompressSync("abc"))), "abc");
  },
  "URLs that are partial, badly escaped or none"() {
    assert.equal(url.format({ protocol: "https", hostname: "h" }), "https://h");
    assert.equal(new URL("https://h/?q=caf%E9").searchParams.get("q"), "caf\uFFFD");
    assert.throws(() => new URL("nope"), { code: "ERR_INVALID_URL", input: "nope" });
  },
  async "a Writable whose `_final` is async"() {
    class Sink extends Writable { async _final(done) { done(); } }
    await once(new Sink().end(), "finish");
  },
  "the user, a device and a caret"() {
    assert.deepEqual(Object.keys(os.userInfo()), ["uid", "gid", "username", "homedir", "shell"]);
    assert.ok(fs.statSync("/dev/null").isCharacterDevice());
    assert.equal(new URL("http://a/b^?^").href, "http://a/b%5E?^");
  },
};
