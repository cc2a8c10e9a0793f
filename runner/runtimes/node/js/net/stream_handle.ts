// The handle of a `net.Socket`: reading, a queue of writes, and shutting down, over any transport.

import { concatenate, toBytes } from "../bytes.ts";
import { Handle } from "../handle.ts";
import { library } from "../library.ts";
import { later } from "../loop.ts";
import { errno } from "../system_errors.ts";
import type { Transport } from "./transport.ts";

export interface Request {
  oncomplete(status: number, ...more: unknown[]): void;
}

/** What Node's modules read after each call, in place of results. */
export const streamState = new Int32Array(4);
export enum StreamField {
  ReadOrError,
  Offset,
  Written,
  IsWriteQueued,
}

export class StreamHandle extends Handle {
  declare onread: (bytes: ArrayBufferLike | undefined) => Uint8Array | undefined;
  readonly fd = -1;
  reading = false;
  bytesRead = 0;
  bytesWritten = 0;
  writeQueueSize = 0;

  #transport: Transport | undefined;
  #isReading = false;
  #isShutDown = false;
  #isDetached = false;
  /** With no bytes, it is the shutdown. */
  readonly #writes: { request: Request; rest: Uint8Array | undefined }[] = [];
  /** For `onread` in the options of a socket. What did not fit in the buffer waits. */
  #userBuffer: Uint8Array | undefined;
  #overflow: Uint8Array | undefined;

  attach(transport: Transport): void {
    this.#transport = transport;
    this.#update();
  }

  /** Gives its transport up, to a socket that puts TLS over it. */
  detach(): Transport | undefined {
    const transport = this.#transport;
    transport?.onReadable(undefined);
    transport?.onWritable(undefined);
    this.#transport = undefined;
    this.#isDetached = true;
    this.#update();
    return transport;
  }

  readStart(): number {
    this.#isReading = true;
    this.#update();
    if (this.#overflow) later(this.#receive);
    return this.#transport || this.#isDetached ? 0 : errno("ENOTCONN");
  }

  readStop(): number {
    this.#isReading = false;
    this.#update();
    return 0;
  }

  useUserBuffer(buffer: Uint8Array): void {
    this.#userBuffer = buffer;
  }

  writeUtf8String(request: Request, text: string): number {
    return this.writeBuffer(request, encode(text, "utf8"));
  }
  writeLatin1String(request: Request, text: string): number {
    return this.writeBuffer(request, encode(text, "latin1"));
  }
  writeAsciiString(request: Request, text: string): number {
    return this.writeBuffer(request, encode(text, "latin1"));
  }
  writeUcs2String(request: Request, text: string): number {
    return this.writeBuffer(request, encode(text, "utf16le"));
  }

  /** Unless they are all buffers, each is followed by its encoding. */
  writev(request: Request, chunks: any[], areBuffers: boolean): number {
    const pieces = areBuffers
      ? chunks
      : chunks.flatMap((chunk, index) => (index % 2 === 0 ? [encode(chunk, chunks[index + 1])] : []));
    return this.writeBuffer(request, concatenate(pieces.map(toBytes)));
  }

  writeBuffer(request: Request, bytes: Uint8Array): number {
    if (!this.#transport || this.#isShutDown) return errno(this.#isShutDown ? "EPIPE" : "EBADF");
    const written = this.#writes.length > 0 ? 0 : this.#transport.write(bytes);
    if (written < 0) return written;
    const isQueued = written < bytes.length || this.#writes.length > 0;
    this.bytesWritten += bytes.length;
    streamState[StreamField.Written] = bytes.length;
    streamState[StreamField.IsWriteQueued] = Number(isQueued);
    if (!isQueued) return 0;
    this.#writes.push({ request, rest: bytes.subarray(written) });
    this.writeQueueSize += bytes.length - written;
    this.#update();
    return 0;
  }

  shutdown(request: Request): number {
    if (!this.#transport || this.#isShutDown) return errno("ENOTCONN");
    this.#isShutDown = true;
    this.#writes.push({ request, rest: undefined });
    later(this.#flush);
    return 0;
  }

  reset(done: () => void): number {
    this.#transport?.close(true);
    this.#transport = undefined;
    this.close(done);
    return 0;
  }

  protected override release(): void {
    this.#transport?.close(false);
    this.#transport = undefined;
    for (const { request } of this.#writes.splice(0)) later(() => request.oncomplete(errno("ECANCELED")));
  }

  #update(): void {
    this.setActive(this.#transport !== undefined && (this.#isReading || this.#writes.length > 0));
    this.#transport?.onReadable(this.#isReading ? this.#receive : undefined);
    this.#transport?.onWritable(this.#writes.length > 0 ? this.#flush : undefined);
  }

  readonly #receive = (): void => {
    if (!this.#isReading) return;
    let received = this.#overflow ?? this.#transport?.read();
    if (received === undefined) return;
    if (typeof received === "number") this.readStop();
    else if (this.#userBuffer) received = this.#fillUserBuffer(received, this.#userBuffer);
    const bytes = typeof received === "number" ? undefined : received;
    this.bytesRead += bytes?.length ?? 0;
    this.notify(() => {
      streamState[StreamField.ReadOrError] = bytes?.length ?? Number(received);
      streamState[StreamField.Offset] = bytes?.byteOffset ?? 0;
      this.#userBuffer = this.onread(bytes?.buffer) ?? this.#userBuffer;
    });
  };

  #fillUserBuffer(bytes: Uint8Array, buffer: Uint8Array): Uint8Array {
    const fitting = bytes.subarray(0, buffer.length);
    buffer.set(fitting);
    this.#overflow = fitting.length < bytes.length ? bytes.subarray(fitting.length) : undefined;
    if (this.#overflow) later(this.#receive);
    return fitting;
  }

  readonly #flush = (): void => {
    while (this.#transport && this.#writes.length > 0) {
      const [next] = this.#writes;
      const written = next.rest ? this.#transport.write(next.rest) : 0;
      if (next.rest) this.writeQueueSize -= written < 0 ? next.rest.length : written;
      else this.#transport.end();
      if (next.rest && written >= 0 && written < next.rest.length) {
        next.rest = next.rest.subarray(written);
        if (written === 0) return;
        continue;
      }
      this.#writes.shift();
      this.#update();
      this.notify(() => next.request.oncomplete(Math.min(0, written)));
    }
  };
}

function encode(chunk: string | Uint8Array, encoding: string): Uint8Array {
  return typeof chunk === "string" ? library("buffer").Buffer.from(chunk, encoding) : chunk;
}
