// Loads the libraries that servers share, so that a saved memory has them ready.
//
// They are those that the package imported when it last ran. They see no variable; the runner uses
// the memory only if those that they looked for are indeed not set.

import { hasDrawnRandomBytes } from "../bindings/crypto/native.ts";
import { isTimerScheduled } from "../bindings/timers.ts";
import { watchVariables } from "../environment.ts";
import { host } from "../host.ts";
import { loadIntlAhead } from "../intl/index.ts";
import { hasWork } from "../loop.ts";
import { runTask } from "../scope.ts";
import { closeCache, openCache } from "./cache.ts";
import { loadCommonJs } from "./commonjs.ts";
import { basicLibraries, furtherLibraries, intlParts } from "./libraries.ts";
import { isEsModule } from "./sources.ts";

/** The variables that must stay unset, or why there is to be no saved memory. */
export type Readiness = string[] | "later" | "never";

type Loader = () => Promise<void>;

/** The bytes that the libraries have added to the heap, in a saved memory. */
export let loadedAhead: number = 0;

export function prepare([_name, digest, _layout, _executable, extent]: string[]): Readiness {
  const hasRun = openCache(digest);
  const loaders = extent === "basic" ? basicLibraries().map(fileLoader) : allLoaders();
  const readiness = hasRun && loaders.length > 0 ? loadAll(loaders) : "later";
  closeCache();
  return readiness;
}

function allLoaders(): Loader[] {
  const files = [...basicLibraries(), ...furtherLibraries()];
  return [...intlParts().map(intlLoader), ...files.map(fileLoader)];
}

function intlLoader([part, locale]: Parameters<typeof loadIntlAhead>): Loader {
  return async () => loadIntlAhead(part, locale);
}

function fileLoader(file: string): Loader {
  return async () => {
    if (isEsModule(file)) await host.runModule(`${file}#require`, `import ${JSON.stringify(file)};`);
    else loadCommonJs(file);
  };
}

function loadAll(loaders: Loader[]): Readiness {
  let loaded = 0;
  const before = host.heapSize();
  const asked = new Set<string>();
  const stopWatching = watchVariables(asked);
  const hasDrawn = drawsRandomNumbers(() => {
    for (const load of loaders) {
      // If the server imports one that fails, it is told then.
      runTask(
        undefined,
        () =>
          void load().then(
            () => loaded++,
            () => {},
          ),
      );
    }
  });
  const hasListedVariables = stopWatching();
  host.collectGarbage();
  loadedAhead = Math.max(0, host.heapSize() - before);
  const isWaiting = hasWork() || isTimerScheduled();
  return loaded < loaders.length || hasDrawn || hasListedVariables || isWaiting ? "never" : [...asked];
}

function drawsRandomNumbers(work: () => void): boolean {
  let hasDrawn = false;
  const { random } = Math;
  Math.random = () => {
    hasDrawn = true;
    return random();
  };
  work();
  Math.random = random;
  return hasDrawn || hasDrawnRandomBytes();
}
