// The borrowed modules that are not Node's own, and so are not in @types/node.

declare module "borrowed:abort_controller" {
  export const AbortController: typeof globalThis.AbortController;
  export const AbortSignal: typeof globalThis.AbortSignal;
  export const DOMException: typeof globalThis.DOMException;
}

declare module "borrowed:encoding" {
  export const TextDecoder: typeof globalThis.TextDecoder;
  export const TextEncoder: typeof globalThis.TextEncoder;
}

declare module "borrowed:events" {
  export const CustomEvent: typeof globalThis.CustomEvent;
  export const Event: typeof globalThis.Event;
  export const EventTarget: typeof globalThis.EventTarget;
}

declare module "borrowed:http_blob" {
  export const Blob: typeof globalThis.Blob;
  export const File: typeof globalThis.File;
}

declare module "borrowed:http_form_data" {
  export const FormData: typeof globalThis.FormData;
}

declare module "borrowed:internal/binding/util_native" {
  /** The state is 0 while it is pending, 1 once fulfilled and 2 once rejected. */
  export function get_promise_details(promise: Promise<unknown>): [state: number, result: unknown];
}

declare module "borrowed:structured_clone" {
  const structuredClone: typeof globalThis.structuredClone;
  export default structuredClone;
}
