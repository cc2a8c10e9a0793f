// What is under a socket: a pipe in memory, a connection through the runner, or TLS over one of those.

export interface Transport {
  /** What has arrived, nothing yet, or an error's number, which is that of `EOF` at the end. */
  read(): Uint8Array | number | undefined;
  /** Returns how much there was room for, or an error's number. */
  write(bytes: Uint8Array): number;
  /** Each listener is called whenever there may be something to do, until it is taken away. */
  onReadable(listener: (() => void) | undefined): void;
  onWritable(listener: (() => void) | undefined): void;
  /** Tells the other end that nothing more will be written. */
  end(): void;
  close(isReset: boolean): void;
}

export interface Address {
  address: string;
  family: "IPv4" | "IPv6";
  port: number;
}

export function addressOf(address: string, port: number): Address {
  return { address, family: address.includes(":") ? "IPv6" : "IPv4", port };
}
