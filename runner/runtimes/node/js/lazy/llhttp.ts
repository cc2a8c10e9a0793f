// Node's parser of HTTP, as undici has it in WebAssembly.

export const code: Uint8Array<ArrayBuffer> = require("undici/lib/llhttp/llhttp_simd-wasm.js");
