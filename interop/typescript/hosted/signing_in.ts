// What a sign-in needs of its user.

import { chmodSync } from "node:fs";
import { join } from "node:path";

/** For the variable of this name. */
export const BROWSER: string = join(import.meta.dirname, "users_browser.js");

chmodSync(BROWSER, 0o755);
