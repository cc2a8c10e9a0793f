// The errors that Node's own binding throws: those with codes of its own, and those that it makes of OpenSSL's.

import { withCode } from "../../errors.ts";
import { native, type Report } from "./native.ts";

const CODES = {
  ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS: [Error, "The selected key encoding is incompatible with the key type"],
  ERR_CRYPTO_INVALID_AUTH_TAG: [TypeError, "Invalid authentication tag"],
  ERR_CRYPTO_INVALID_COUNTER: [TypeError, "Invalid counter"],
  ERR_CRYPTO_INVALID_CURVE: [TypeError, "Invalid EC curve name"],
  ERR_CRYPTO_INVALID_DIGEST: [TypeError, "Invalid digest"],
  ERR_CRYPTO_INVALID_IV: [TypeError, "Invalid initialization vector"],
  ERR_CRYPTO_INVALID_JWK: [TypeError, "Invalid JWK format"],
  ERR_CRYPTO_INVALID_KEYLEN: [RangeError, "Invalid key length"],
  ERR_CRYPTO_INVALID_KEYPAIR: [RangeError, "Invalid key pair"],
  ERR_CRYPTO_INVALID_KEYTYPE: [RangeError, "Invalid key type"],
  ERR_CRYPTO_INVALID_MESSAGELEN: [RangeError, "Invalid message length"],
  ERR_CRYPTO_INVALID_SCRYPT_PARAMS: [RangeError, "Invalid scrypt params"],
  ERR_CRYPTO_INVALID_STATE: [Error, "Invalid state"],
  ERR_CRYPTO_JWK_UNSUPPORTED_CURVE: [Error, "Unsupported JWK EC curve"],
  ERR_CRYPTO_JWK_UNSUPPORTED_KEY_TYPE: [Error, "Unsupported JWK Key Type."],
  ERR_CRYPTO_OPERATION_FAILED: [Error, "Operation failed"],
  ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH: [RangeError, "Input buffers must have the same byte length"],
  ERR_CRYPTO_UNKNOWN_CIPHER: [Error, "Unknown cipher"],
  ERR_CRYPTO_UNKNOWN_DH_GROUP: [Error, "Unknown DH group"],
  ERR_CRYPTO_UNSUPPORTED_OPERATION: [Error, "Unsupported crypto operation"],
  ERR_INVALID_ARG_TYPE: [TypeError, "Invalid argument type"],
  ERR_INVALID_ARG_VALUE: [TypeError, "Invalid argument value"],
  ERR_INVALID_THIS: [TypeError, "Invalid this"],
  ERR_MISSING_ARGS: [TypeError, "Missing argument"],
  ERR_MISSING_PASSPHRASE: [TypeError, "Passphrase required for encrypted key"],
  ERR_OSSL_EVP_INVALID_DIGEST: [Error, "Invalid digest used"],
  ERR_OUT_OF_RANGE: [RangeError, "Out of range"],
} as const;

/** OpenSSL's libraries, by number, that Node.js names in a code. It leaves out the others, such as the providers. */
const LIBRARIES: Record<number, string> = {
  2: "SYS",
  3: "BN",
  4: "RSA",
  5: "DH",
  6: "EVP",
  7: "BUF",
  8: "OBJ",
  9: "PEM",
  10: "DSA",
  11: "X509",
  13: "ASN1",
  14: "CONF",
  15: "CRYPTO",
  16: "EC",
  32: "BIO",
  33: "PKCS7",
  34: "X509V3",
  35: "PKCS12",
  36: "RAND",
  40: "UI",
  44: "OSSL_STORE",
  52: "KDF",
};

/** Errors that Node.js raises in OpenSSL's name. */
export const REPORTS = {
  badGenerator: [
    "error:02800072:Diffie-Hellman routines::bad generator",
    5,
    "Diffie-Hellman routines",
    "bad generator",
  ],
  numberTooLong: ["error:01800072:bignum routines::bignum too long", 3, "bignum routines", "bignum too long"],
  modulusTooSmall: [
    "error:0280007E:Diffie-Hellman routines::modulus too small",
    5,
    "Diffie-Hellman routines",
    "modulus too small",
  ],
  notExtendable: [
    "error:030000B2:digital envelope routines::not XOF or invalid length",
    6,
    "digital envelope routines",
    "not XOF or invalid length",
  ],
  notSupported: [
    "error:03000093:digital envelope routines::command not supported",
    6,
    "digital envelope routines",
    "command not supported",
  ],
  noSuchFile: ["error:80000002:system library::No such file or directory", 2, "system library", undefined],
  unknownStore: ["error:1608010C:STORE routines::unsupported", 44, "STORE routines", "unsupported"],
} satisfies Record<string, Report>;

export function fail(code: keyof typeof CODES, message?: string): never {
  const [Kind, usual] = CODES[code];
  throw withCode(new Kind(message ?? usual), code);
}

/** Throws OpenSSL's first error, with the others as its stack. `message` is for when it gave none. */
export function failInOpenssl(message: string, reports: Report[] = native().takeErrors()): never {
  throw describe(plainError(message, reports), reports[0]);
}

/** Likewise, where Node.js only peeks at the first error, which is therefore in the stack as well. */
export function failWithWholeStack(message: string, reports: Report[] = native().takeErrors()): never {
  failInOpenssl(message, reports.slice(0, 1).concat(reports));
}

/** Throws as a job fails in Node's thread pool: with OpenSSL's words, but no code. */
export function failJob(message: string = "Deriving bits failed"): never {
  throw plainError(message, native().takeErrors());
}

function plainError(message: string, reports: Report[]): Error {
  const error = new Error(reports[0]?.[0] ?? message);
  const stack = reports.slice(1).map((report) => report[0]);
  return stack.length > 0 ? Object.assign(error, { opensslErrorStack: stack.reverse() }) : error;
}

function describe(error: Error, report: Report | undefined): Error {
  if (!report) return error;
  const [, number, library, reason] = report;
  if (library !== undefined) Object.assign(error, { library });
  if (reason === undefined) return error;
  const prefix = number in LIBRARIES ? `ERR_OSSL_${LIBRARIES[number]}_` : "ERR_OSSL_";
  return withCode(Object.assign(error, { reason }), prefix + reason.toUpperCase().replaceAll(" ", "_"));
}
