import assert from "node:assert/strict";
import crypto from "node:crypto";
import { promisify } from "node:util";

const { subtle } = globalThis.crypto;
const KEY = Buffer.alloc(32, 1);
const IV = Buffer.alloc(16, 2);
const MESSAGE = Buffer.from("Zoë");
const hex = (bytes) => Buffer.from(bytes).toString("hex");

const CERTIFICATE = `-----BEGIN CERTIFICATE-----
MIIB8jCCAZmgAwIBAgIUEVRIKTKB+gSL5YHVgFG03D9Iy6EwCgYIKoZIzj0EAwIw
LDETMBEGA1UECgwKWm/DqywgSW5jLjEVMBMGA1UEAwwMZXhhbXBsZS50ZXN0MB4X
DTI3MDEwMTA0NTYyOVoXDTM2MTIyOTA0NTYyOVowLDETMBEGA1UECgwKWm/Dqywg
SW5jLjEVMBMGA1UEAwwMZXhhbXBsZS50ZXN0MFkwEwYHKoZIzj0CAQYIKoZIzj0D
AQcDQgAEkdxAdhJ4gAbW3wYG1I73m1vPCilPJ/D8rgrYA+PEUKFia+6RcnM4FjJv
1UD5geG/pc60px409A6g6U1XvqCvx6OBmDCBlTAdBgNVHQ4EFgQU6GugwT+WALQk
B3RLg0cy3E+ucWswHwYDVR0jBBgwFoAU6GugwT+WALQkB3RLg0cy3E+ucWswDwYD
VR0TAQH/BAUwAwEB/zAtBgNVHREEJjAkggxleGFtcGxlLnRlc3SCDiouZXhhbXBs
ZS50ZXN0hwTAAAIBMBMGA1UdJQQMMAoGCCsGAQUFBwMBMAoGCCqGSM49BAMCA0cA
MEQCICy2ksIBCHbgSLmxMNQaRBRC16f6882mXKTO0KSNIX4SAiAZxIfi9jjzTLWK
r8Jh3kxACz1wW2nTxsyam80Z4G+ynw==
-----END CERTIFICATE-----
`;

/** Of `MESSAGE`, made by Node.js with the certificate's key. */
const P256_SIGNATURE = Buffer.from("MEUCIQDCjMlYPetiOrgUqsyFsONPwfHLtyTVXgAWLMpz8X1t/QIgOsFYu4jqMxuDnI395qdpe0/Kc3onXn9chQL9/1NEnWc=", "base64");

export default {
  "AES-CBC keeps text whole through base64 and hex"() {
    const text = "Zoë wrote a line that is longer than one block";
    const cipher = crypto.createCipheriv("aes-256-cbc", KEY, IV);
    const sealed = cipher.update(text, "utf8", "base64") + cipher.final("base64");
    assert.equal(sealed, "b8R4WG/ct0J1IKrntS51MK6oPxxXKyiJERf8dXkww9hThywyACWo7jtu+wtytUI6");
    const decipher = crypto.createDecipheriv("aes-256-cbc", KEY, IV);
    assert.equal(decipher.update(hex(Buffer.from(sealed, "base64")), "hex", "utf8") + decipher.final("utf8"), text);

    // The two bytes of the "ë" fall in different blocks.
    const split = `${"-".repeat(13)}Zoë`;
    const second = crypto.createCipheriv("aes-256-cbc", KEY, IV);
    const digits = second.update(split, "utf8", "hex") + second.final("hex");
    const back = crypto.createDecipheriv("aes-256-cbc", KEY, IV);
    assert.equal(back.update(digits, "hex", "utf8") + back.final("utf8"), split);
  },
  "a P-256 signature made by Node.js verifies"() {
    const key = crypto.createPublicKey(CERTIFICATE);
    assert.equal(crypto.verify("sha256", MESSAGE, key, P256_SIGNATURE), true);
    assert.equal(crypto.createVerify("SHA256").update("Zoë").verify(key.export({ type: "spki", format: "pem" }), P256_SIGNATURE), true);
    assert.equal(crypto.verify("sha256", Buffer.from("Zoe"), key, P256_SIGNATURE), false);
  },
  async "ieee-p1363 gives 64 bytes, which Web Crypto takes"() {
    const { privateKey, publicKey } = crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
    const options = { key: privateKey, dsaEncoding: "ieee-p1363" };
    const verifier = await subtle.importKey("jwk", publicKey.export({ format: "jwk" }), { name: "ECDSA", namedCurve: "P-256" }, false, ["verify"]);
    for (const signature of [crypto.sign("sha256", MESSAGE, options), crypto.createSign("sha256").update(MESSAGE).sign(options)]) {
      assert.equal(signature.length, 64);
      assert.equal(await subtle.verify({ name: "ECDSA", hash: "SHA-256" }, verifier, signature, MESSAGE), true);
    }
  },
  async "hashes, of text that is not well-formed too"() {
    const expected = "e9ba6dcf8efafa53d9150c10828555ae6fcf715805b69daca92fa08fca554501";
    assert.equal(crypto.hash("sha256", "Zoë\uD800"), expected);
    assert.equal(crypto.createHash("RSA-SHA256").update("Zo").copy().update("c3abefbfbd", "hex").digest("hex"), expected);
    assert.equal(hex(await subtle.digest("SHA-256", new DataView(new TextEncoder().encode("-Zoë\uFFFD").buffer, 1))), expected);
    assert.equal(crypto.createHmac("sha256", "key").update("Zoë").digest("base64url"), "cAGiigADs8QRbMUe5k4tdAGM26J4KETUtgubWAC3tuY");
    assert.throws(() => crypto.createHash("sha257"), { message: "Digest method not supported" });
    assert.throws(() => crypto.createHash("md4"), { code: "ERR_OSSL_EVP_UNSUPPORTED" });
  },
  "every cipher, hash and curve that is listed can be used"() {
    for (const name of crypto.getCiphers()) {
      const { keyLength, ivLength = 0, mode } = crypto.getCipherInfo(name);
      const options = mode === "ccm" || mode === "ocb" ? { authTagLength: 16 } : undefined;
      crypto.createCipheriv(name, crypto.randomBytes(keyLength), Buffer.alloc(ivLength), options);
    }
    for (const name of crypto.getHashes()) assert.ok(crypto.hash(name, "").length > 0, name);
    for (const name of crypto.getCurves()) crypto.createECDH(name);
  },
  "a wrong key or tag is refused"() {
    const cipher = crypto.createCipheriv("aes-256-gcm", KEY, IV).setAAD(MESSAGE);
    const sealed = Buffer.concat([cipher.update("secret"), cipher.final()]);
    const open = (associated) => {
      const decipher = crypto.createDecipheriv("aes-256-gcm", KEY, IV).setAAD(associated).setAuthTag(cipher.getAuthTag());
      return decipher.update(sealed, undefined, "utf8") + decipher.final("utf8");
    };
    assert.equal(open(MESSAGE), "secret");
    assert.throws(() => open(KEY), { message: "Unsupported state or unable to authenticate data" });

    const decipher = crypto.createDecipheriv("aes-256-cbc", KEY, IV);
    decipher.update(IV);
    assert.throws(() => decipher.final(), { code: "ERR_OSSL_BAD_DECRYPT", reason: "bad decrypt" });
    assert.throws(() => crypto.createCipheriv("aes-256-cbc", IV, IV), { code: "ERR_CRYPTO_INVALID_KEYLEN" });
  },
  async "derived keys"() {
    assert.equal(hex(await promisify(crypto.pbkdf2)("p", "s", 100, 16, "sha512")), "19c1d6994f82c6a622332c9a664e64d0");
    assert.equal(hex(crypto.scryptSync("p", "s", 16, { N: 64 })), "77ed3d6357ab657597524966b2e5a2ec");
    assert.equal(hex(crypto.hkdfSync("sha256", "", "s", "i", 16)), "e7ee38c8e709aea46ec69a31d59b81f3");
    const options = { message: "p", nonce: "saltsalt", parallelism: 2, tagLength: 16, memory: 64, passes: 1 };
    assert.equal(hex(crypto.argon2Sync("argon2id", options)), "7d4b038adbea450f8f6d0053e6f8efbd");
  },
  "an RSA key goes through each of its forms"() {
    const { privateKey, publicKey } = crypto.generateKeyPairSync("rsa", { modulusLength: 2048 });
    for (const form of [{ format: "jwk" }, { format: "der", type: "pkcs1" }, { format: "pem", type: "pkcs8", cipher: "aes-128-cbc", passphrase: "open" }]) {
      const copy = crypto.createPrivateKey({ ...form, key: privateKey.export(form) });
      assert.deepEqual(crypto.privateDecrypt(copy, crypto.publicEncrypt(publicKey, MESSAGE)), MESSAGE);
    }
    const locked = privateKey.export({ format: "der", type: "pkcs8", cipher: "aes-128-cbc", passphrase: "open" });
    assert.throws(() => crypto.createPrivateKey({ key: locked, format: "der", type: "pkcs8" }), { code: "ERR_MISSING_PASSPHRASE" });
    assert.throws(() => crypto.createPrivateKey("not a key"), { code: "ERR_OSSL_UNSUPPORTED" });
  },
  "Ed25519 gives the signature that Node.js does"() {
    const key = { key: Buffer.from(`302e020100300506032b657004220420${hex(KEY)}`, "hex"), format: "der", type: "pkcs8" };
    assert.equal(crypto.sign(null, MESSAGE, key).toString("base64"), "VOGhzw2ObnBJBa0AEHa67OX4+3P9V4Kusb3B+7MkjQ7h7NLu1Cml8xOldUNdIZELhAUIUr0vHJMmg7VcqIBSDg==");
  },
  "two sides agree on a secret"() {
    for (const create of [() => crypto.createECDH("secp256k1"), () => crypto.getDiffieHellman("modp14")]) {
      const ours = create();
      const theirs = create();
      const ourKey = ours.generateKeys();
      assert.deepEqual(ours.computeSecret(theirs.generateKeys()), theirs.computeSecret(ourKey));
    }
  },
  "a certificate's fields"() {
    const certificate = new crypto.X509Certificate(CERTIFICATE);
    assert.equal(certificate.subject, "O=Zoë\\, Inc.\nCN=example.test");
    assert.equal(certificate.subjectAltName, "DNS:example.test, DNS:*.example.test, IP Address:192.0.2.1");
    assert.equal(certificate.validToDate.toISOString(), "2036-12-29T04:56:29.000Z");
    assert.equal(certificate.fingerprint, "45:B5:FD:4B:B1:0B:98:FB:C5:B8:44:36:97:C3:E6:2E:FF:8C:EF:5A");
    assert.equal(certificate.checkHost("www.example.test"), "*.example.test");
    assert.equal(certificate.verify(certificate.publicKey), true);
    assert.deepEqual({ ...certificate.toLegacyObject().subject }, { O: "Zoë, Inc.", CN: "example.test" });
    assert.equal(certificate.toString(), CERTIFICATE);
  },
  "random bytes fill what is asked for, and no more"() {
    const bytes = crypto.randomFillSync(Buffer.alloc(3 << 20), 8, (3 << 20) - 16);
    assert.equal(hex(bytes.subarray(0, 8)) + hex(bytes.subarray(-8)), "0".repeat(32));
    assert.notEqual(hex(bytes.subarray(-24, -8)), "0".repeat(32));
    assert.notEqual(crypto.randomUUID(), globalThis.crypto.randomUUID());
  },
  async "a key can be cloned"() {
    assert.deepEqual(structuredClone(crypto.createSecretKey(KEY)).export(), KEY);
    const key = structuredClone(await subtle.importKey("raw", KEY, "AES-GCM", true, ["encrypt"]));
    assert.deepEqual([key.algorithm, key.usages, hex(await subtle.exportKey("raw", key))], [{ name: "AES-GCM", length: 256 }, ["encrypt"], hex(KEY)]);
  },
};
