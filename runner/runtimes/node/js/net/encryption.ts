// TLS over any transport. The runner does the cryptography, and checks the certificate.

import { concatenate } from "../bytes.ts";
import { type Agreement, host, type TlsOptions } from "../host.ts";
import { later, newSource } from "../loop.ts";
import { errno } from "../system_errors.ts";
import type { Transport } from "./transport.ts";

/** The most that the runner takes at once. */
const PIECE = 64 << 10;

const NOTHING = new Uint8Array();

export interface Observer {
  /** It may close the transport, and nothing that has been written is then sent. */
  onAgreed(agreement: Agreement): void;
  /** With no error, the connection has ended before the handshake did. */
  onFailure(error: Error | undefined): void;
}

export class Encrypted implements Transport {
  readonly #id = newSource();
  readonly #inner: Transport;
  readonly #observer: Observer;
  #state: "new" | "handshaking" | "open" | "closed" = "new";
  /** What the inner transport has had no room for. */
  #unsent: Uint8Array = NOTHING;
  /** How much of the last write has been encrypted. It counts as written only once it has all gone. */
  #taken = 0;
  /** What came with the end of the handshake. */
  #unread: Uint8Array = NOTHING;
  /** What reading gives once that has been taken, and writing at once if it is an error. */
  #ending: number | undefined;
  #wantsEnd = false;
  #hasEnded = false;
  #readListener: (() => void) | undefined;
  #writeListener: (() => void) | undefined;

  /** If `options` throws, that is the failure. */
  constructor(inner: Transport, options: () => TlsOptions, observer: Observer) {
    this.#inner = inner;
    this.#observer = observer;
    later(() => {
      if (this.#state !== "new") return;
      this.#state = "handshaking";
      this.#attempt(() => this.#send(host.startTls(this.#id, options())));
    });
  }

  read(): Uint8Array | number | undefined {
    if (this.#state === "open" && this.#unread.length === 0 && this.#ending === undefined) this.#attempt(this.#receive);
    if (this.#state !== "open") return undefined;
    const bytes = this.#unread;
    this.#unread = NOTHING;
    if (bytes.length === 0) return this.#ending;
    if (this.#ending !== undefined) later(() => this.#readListener?.());
    return bytes;
  }

  /** After a result of zero, it must be given the same bytes again. */
  write(bytes: Uint8Array): number {
    if (this.#state !== "open") return 0;
    if (this.#taken === 0 && this.#unsent.length === 0) {
      const piece = bytes.subarray(0, PIECE);
      this.#taken = piece.length;
      this.#unsent = host.encryptTls(this.#id, piece);
    }
    const status = this.#flush();
    if (status < 0 || this.#unsent.length > 0) return status;
    const taken = this.#taken;
    this.#taken = 0;
    return taken;
  }

  onReadable(listener: (() => void) | undefined): void {
    this.#readListener = listener;
    this.#listen();
    if (this.#unread.length > 0 || this.#ending !== undefined) later(() => this.#readListener?.());
  }

  onWritable(listener: (() => void) | undefined): void {
    this.#writeListener = listener;
    this.#listen();
  }

  end(): void {
    this.#wantsEnd = true;
    if (this.#state === "open") this.#send(host.endTls(this.#id));
  }

  close(isReset: boolean): void {
    this.#state = "closed";
    this.#readListener = this.#writeListener = undefined;
    this.#inner.close(isReset);
    host.closeTls(this.#id);
  }

  readonly #receive = (): void => {
    const bytes = this.#inner.read();
    if (typeof bytes === "number") this.#ending = bytes;
    if (!(bytes instanceof Uint8Array)) return;
    for (let start = 0; start < bytes.length; start += PIECE) {
      const { plain, reply, hasEnded } = host.receiveTls(this.#id, bytes.subarray(start, start + PIECE));
      this.#unread = this.#unread.length === 0 ? plain : concatenate([this.#unread, plain]);
      if (hasEnded) this.#ending = errno("EOF");
      if (reply.length > 0) this.#send(reply);
    }
  };

  readonly #shakeHands = (): void => {
    this.#attempt(this.#receive);
    if (this.#state !== "handshaking") return;
    const agreement = host.agreementOf(this.#id);
    if (!agreement && this.#ending !== undefined) this.#fail(undefined);
    if (!agreement) return;
    this.#state = "open";
    this.#observer.onAgreed(agreement);
    if (this.#state !== "open") return;
    if (this.#wantsEnd) this.end();
    this.onReadable(this.#readListener);
  };

  #attempt(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.#fail(error as Error);
    }
  }

  #fail(error: Error | undefined): void {
    this.#state = "closed";
    this.#listen();
    this.#observer.onFailure(error);
  }

  #send(bytes: Uint8Array): void {
    this.#unsent = this.#unsent.length === 0 ? bytes : concatenate([this.#unsent, bytes]);
    this.#flush();
  }

  /** Returns zero or an error's number. */
  #flush(): number {
    const written = this.#unsent.length > 0 ? this.#inner.write(this.#unsent) : 0;
    this.#unsent = written < 0 ? NOTHING : this.#unsent.subarray(written);
    if (this.#wantsEnd && this.#state === "open" && this.#unsent.length === 0 && !this.#hasEnded) {
      this.#hasEnded = true;
      this.#inner.end();
    }
    this.#listen();
    return Math.min(0, written);
  }

  #listen(): void {
    const isOpen = this.#state === "open";
    const flush = this.#unsent.length > 0 && this.#state !== "closed" ? () => void this.#flush() : undefined;
    this.#inner.onReadable(this.#state === "handshaking" ? this.#shakeHands : isOpen ? this.#readListener : undefined);
    this.#inner.onWritable((isOpen && this.#writeListener) || flush);
  }
}
