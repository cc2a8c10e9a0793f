// Stands for base64-js in the borrowed Buffer, with the engine's own base64.

export function fromByteArray(bytes: Uint8Array): string {
  return bytes.toBase64();
}

/** Node takes both alphabets, even mixed, and drops a last digit that makes no byte. */
export function toByteArray(text: string): Uint8Array {
  const standard = text.replaceAll("-", "+").replaceAll("_", "/");
  return Uint8Array.fromBase64(standard.endsWith("===") ? standard.slice(0, -4) : standard);
}
