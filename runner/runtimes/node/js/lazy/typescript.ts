// Takes the types out of a local package's TypeScript, so that it needs no build step.

import { transform } from "sucrase";

export function stripTypes(source: string, filePath: string): string {
  return transform(source, { filePath, transforms: ["typescript"], disableESTransforms: true }).code;
}
