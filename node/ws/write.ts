// Frames on their way out (RFC 6455, 5.2). Each is a whole message.
import { randomFillSync } from "node:crypto";
import type { Writable } from "node:stream";
import { writeU16, writeU32 } from "../../protocol/bytes.js";
import { MASK_BYTES, mask } from "./mask.js";
import { BINARY } from "./opcodes.js";

const FINAL = 0x80;
const MASKED = 0x80;

const keys = new Int32Array(1024);
let keysLeft = 0;

function nextKey(): number {
  keysLeft ||= randomFillSync(keys).length;
  return keys[--keysLeft] as number;
}

/** The header of a frame of `size` bytes, with `room` behind it. */
function begin(opcode: number, size: number, key: number | undefined, room: number): Buffer {
  const sizeBytes = size < 126 ? 0 : size < 65_536 ? 2 : 8;
  const frame = Buffer.allocUnsafe(2 + sizeBytes + (key === undefined ? 0 : MASK_BYTES) + room);
  frame[0] = FINAL | opcode;
  frame[1] = (key === undefined ? 0 : MASKED) | (sizeBytes === 0 ? size : sizeBytes === 2 ? 126 : 127);
  if (sizeBytes === 2) writeU16(frame, 2, size);
  else if (sizeBytes === 8) frame.writeBigUInt64BE(BigInt(size), 2);
  if (key !== undefined) writeU32(frame, 2 + sizeBytes, key);
  return frame;
}

/** A frame with a copy of `bytes`. */
export function wholeFrame(opcode: number, bytes: Uint8Array, masked: boolean): Buffer {
  const key = masked ? nextKey() : undefined;
  const frame = begin(opcode, bytes.length, key, bytes.length);
  const start = frame.length - bytes.length;
  frame.set(bytes, start);
  if (key !== undefined) mask(frame, start, frame.length, key);
  return frame;
}

/** Writes a binary message. It masks `bytes` in place, and `stream` keeps them until they have left. */
export function writeInPlace(stream: Writable, bytes: Uint8Array, masked: boolean): void {
  const key = masked ? nextKey() : undefined;
  if (key !== undefined) mask(bytes, 0, bytes.length, key);
  stream.cork();
  stream.write(begin(BINARY, bytes.length, key, 0));
  stream.write(bytes);
  stream.uncork();
}
