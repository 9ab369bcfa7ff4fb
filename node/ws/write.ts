import { randomFillSync } from "node:crypto";
import type { Writable } from "node:stream";
import { MASK_BYTES, mask } from "./mask.js";

const FINAL_BINARY = 0x82;
const MASKED = 0x80;

const keys = new Int32Array(1024);
let keysLeft = 0;

function nextKey(): number {
  keysLeft ||= randomFillSync(keys).length;
  return keys[--keysLeft] as number;
}

/**
 * Writes one binary message (RFC 6455, 5.2). With `copy` it leaves `bytes` alone. Otherwise it masks them in place, and
 * `stream` keeps them until they have left.
 */
export function writeMessage(stream: Writable, bytes: Uint8Array, masked: boolean, copy: boolean): void {
  const size = bytes.length;
  const sizeBytes = size < 126 ? 0 : size < 65_536 ? 2 : 8;
  const start = 2 + sizeBytes + (masked ? MASK_BYTES : 0);
  const head = Buffer.allocUnsafe(copy ? start + size : start);
  head[0] = FINAL_BINARY;
  head[1] = (masked ? MASKED : 0) | (sizeBytes === 0 ? size : sizeBytes === 2 ? 126 : 127);
  if (sizeBytes === 2) head.writeUInt16BE(size, 2);
  else if (sizeBytes === 8) head.writeUInt32BE(size, head.writeUInt32BE(0, 2));
  if (copy) head.set(bytes, start);
  if (masked) {
    const key = nextKey();
    head.writeInt32BE(key, start - MASK_BYTES);
    if (copy) mask(head, start, head.length, key);
    else mask(bytes, 0, size, key);
  }
  if (copy) stream.write(head);
  else {
    stream.cork();
    stream.write(head);
    stream.write(bytes);
    stream.uncork();
  }
}
