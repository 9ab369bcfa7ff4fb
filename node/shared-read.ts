// Has all of a process's client sockets read into one buffer. Node otherwise allocates 64 KiB for each read and moves what
// came into a buffer of its own, which for a small message costs several times as much as this copy into Node's pool.
import type { OnReadOpts, Socket } from "node:net";

const memory = new ArrayBuffer(65_536);

/** For the option `onread`, whose callback Node calls on the socket. Its readers get the same `data` events as without it. */
export const SHARED_READ: OnReadOpts = {
  buffer: new Uint8Array(memory),
  callback(this: Socket, size) {
    const read = Buffer.allocUnsafe(size);
    read.set(new Uint8Array(memory, 0, size));
    return this.push(read);
  },
};
