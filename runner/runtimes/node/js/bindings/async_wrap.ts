// The state behind `async_hooks`. js/scope.ts tells the hooks of each callback.

import { internals } from "../internals.ts";
import { later } from "../loop.ts";
import { hookFields, scopeOfReaction } from "../scope.ts";
import CONSTANTS from "./constants.json";

const { kDefaultTriggerAsyncId, kAsyncIdCounter, kExecutionAsyncId, kStackLength, kTriggerAsyncId } =
  CONSTANTS.asyncWrap;

/** How many contexts may be entered within one another. Past it, Node's modules call `pushAsyncContext`. */
const MAX_DEPTH = 4096;

export default function asyncWrap(): object {
  const idFields = new Float64Array(4);
  idFields[kAsyncIdCounter] = 1;
  idFields[kDefaultTriggerAsyncId] = -1;
  const resources: object[] = [];
  let hooks: { destroy(id: number): void };

  const destroyed: number[] = [];
  const tellDestroyed = (): void => destroyed.splice(0).forEach((id) => hooks.destroy(id));
  function queueDestroyAsyncId(id: number): void {
    if (destroyed.push(id) === 1) internals.queueJob(tellDestroyed);
  }
  const collected = new FinalizationRegistry(([id, state]: [number, { destroyed: boolean }?]) => {
    if (!state?.destroyed) later(() => queueDestroyAsyncId(id));
  });

  internals.scopeOfReaction = scopeOfReaction;
  return {
    constants: CONSTANTS.asyncWrap,
    Providers: {},
    async_hook_fields: hookFields,
    async_id_fields: idFields,
    async_ids_stack: new Float64Array(2 * MAX_DEPTH),
    pushAsyncContext(): never {
      throw new RangeError("Maximum call stack size exceeded");
    },
    execution_async_resources: resources,
    executionAsyncResource: (): undefined => undefined,
    queueDestroyAsyncId,
    setupHooks(given: typeof hooks): void {
      hooks = given;
    },
    setCallbackTrampoline(): void {},
    setPromiseHooks(...given: unknown[]): void {
      internals.usePromiseHooks(given.some(Boolean));
    },
    getPromiseHooks: (): unknown[] => [],
    registerDestroyHook(resource: object, id: number, state?: { destroyed: boolean }): void {
      collected.register(resource, [id, state]);
    },
    clearAsyncIdStack(): void {
      resources.length = 0;
      hookFields[kStackLength] = idFields[kExecutionAsyncId] = idFields[kTriggerAsyncId] = 0;
    },
  };
}
