import { createRequire } from "node:module";
import { view } from "../../protocol/bytes.js";

export const MASK_BYTES = 4;

/** Below this size a loop is quicker than the call into bufferutil. */
const NATIVE_BYTES = 256;

type Unmask = (bytes: Uint8Array, key: Uint8Array) => void;

const native = ((): Unmask | undefined => {
  try {
    return createRequire(import.meta.url)("bufferutil").unmask;
  } catch {
    // It is optional, and a bundler leaves it out.
    return undefined;
  }
})();

const keyBytes = new Uint8Array(MASK_BYTES);
const keyView = new DataView(keyBytes.buffer);

/** Masks `bytes[start..end]` in place with a big-endian `key`, or unmasks them, which is the same. */
export function mask(bytes: Uint8Array, start: number, end: number, key: number): void {
  keyView.setInt32(0, key);
  const size = end - start;
  if (native && size >= NATIVE_BYTES) native(view(bytes, start, end), keyBytes);
  else for (let i = 0; i < size; i++) bytes[start + i] = (bytes[start + i] as number) ^ (keyBytes[i & 3] as number);
}
