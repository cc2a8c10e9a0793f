// What the scripts judge answers and times with.

import assert from "node:assert/strict";

export function assertHas(text: string, ...parts: string[]): void {
  for (const part of parts) assert.ok(text.includes(part), `no ${part} in:\n${text}`);
}

export function median(numbers: number[]): number {
  return [...numbers].sort((a, b) => a - b)[numbers.length >> 1];
}
