// Stands for base64-js in the borrowed Buffer, with the engine's own base64.

export function fromByteArray(bytes: Uint8Array): string {
  return bytes.toBase64();
}

export function toByteArray(text: string): Uint8Array {
  return Uint8Array.fromBase64(text);
}
