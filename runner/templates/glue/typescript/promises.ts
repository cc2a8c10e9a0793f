// Stands for `node:fs/promises`.

import { promises } from "./fs.ts";

export const { readFile, writeFile, appendFile, readdir, stat, access, mkdir, rmdir, unlink, rename } = promises;
export default promises;
