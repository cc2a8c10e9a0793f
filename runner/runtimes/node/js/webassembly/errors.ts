// WebAssembly's three classes of error.

type ErrorClass = new (message?: string, options?: ErrorOptions) => Error;

let classes: Record<"compile" | "link" | "runtime", ErrorClass> | undefined;

export function errorClasses() {
  return (classes ??= { compile: define("CompileError"), link: define("LinkError"), runtime: define("RuntimeError") });
}

/** As with the language's own, it can be called without `new`. */
function define(name: string): ErrorClass {
  function NativeError(message?: string, ...options: [ErrorOptions?]): Error {
    const error = Reflect.construct(Error, [message, ...options], new.target ?? NativeError);
    Error.captureStackTrace(error, NativeError);
    return error;
  }
  const hidden = (value: unknown) => ({ value, writable: true, configurable: true });
  const prototype = Object.create(Error.prototype, {
    constructor: hidden(NativeError),
    name: hidden(name),
    message: hidden(""),
  });
  Object.defineProperties(NativeError, { name: { value: name }, prototype: { value: prototype, writable: false } });
  return Object.setPrototypeOf(NativeError, Error);
}
