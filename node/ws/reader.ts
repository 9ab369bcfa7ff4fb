import { returnBuffer, takeBuffer } from "../../protocol/buffer-pool.js";
import { copy, NO_BYTES, readU16, readU32, view } from "../../protocol/bytes.js";
import { MAX_MESSAGE_BYTES } from "../../protocol/frames.js";
import { clock } from "../runtime.js";
import { MASK_BYTES, mask } from "./mask.js";
import { BINARY, CLOSE, CONTINUATION, PING, PONG, PROTOCOL_ERROR, TEXT, TOO_BIG } from "./opcodes.js";

const MAX_CONTROL_BYTES = 125;
/** Node cuts buffers below this size from a slab, which costs less than giving one back to our pool. */
const SLAB_BYTES = 4096;

/** A message's buffer is at most this many times what has come of it, so that a mere header reserves nothing. */
const GROWTH = 8;

function copyOf(chunk: Uint8Array, start: number, end: number): Uint8Array {
  const bytes = view(Buffer.allocUnsafe(end - start), 0, end - start);
  copy(chunk, start, end, bytes, 0);
  return bytes;
}

/** Reads the frames of a WebSocket (RFC 6455, 5.2) that carries binary messages, with no extension. */
export abstract class MessageReader {
  /** The other side masks its frames, as a client does. */
  protected readonly masked: boolean;
  #stopped = false;
  /** A header or a control frame that the last chunk cut short. */
  #rest: Uint8Array | undefined;
  /** The message that is being put together. Its present fragment runs from `#start` to `#end`. */
  #bytes: Uint8Array | undefined;
  #start = 0;
  #filled = 0;
  #end = 0;
  #key = 0;
  #final = false;

  constructor(masked: boolean) {
    this.masked = masked;
  }

  /** The bytes stay as they are until the end of the tick. */
  protected abstract message(bytes: Uint8Array): void;
  /** More of a message has come, and not yet all. */
  protected abstract partial(): void;
  /** A ping, a pong or a close, after which nothing is read. The payload is a copy. */
  protected abstract control(opcode: number, payload: Uint8Array): void;
  /** A text message begins. Nothing more is read. */
  protected abstract text(): void;
  /** The other side broke the rules. Nothing more is read. */
  protected abstract broke(closeCode: number): void;

  /** Takes the stream's next bytes, and may change them. Bytes that are `lent` may be overwritten once this returns. */
  read(chunk: Uint8Array, lent = false): void {
    if (this.#rest) chunk = Buffer.concat([this.#rest, chunk]);
    this.#rest = undefined;
    for (let at = 0; at < chunk.length && !this.#stopped; )
      at = this.#filled < this.#end ? this.#fill(chunk, at) : this.#readFrame(chunk, at, lent);
  }

  #readFrame(chunk: Uint8Array, at: number, lent: boolean): number {
    const first = chunk[at] as number;
    const second = chunk[at + 1] ?? 0;
    const short = second & 127;
    const start = at + 2 + (short < 126 ? 0 : short === 126 ? 2 : 8) + (second > 127 ? MASK_BYTES : 0);
    if (start > chunk.length) return this.#keep(chunk, at);
    let size = short < 126 ? short : readU16(chunk, at + 2);
    if (short === 127) size = readU32(chunk, at + 2) * 2 ** 32 + readU32(chunk, at + 6);
    const end = start + size;
    const final = first > 127;
    // The reserved bits stay in, and make it unknown.
    const opcode = first & 127;
    const key = second > 127 ? readU32(chunk, start - MASK_BYTES) | 0 : 0;

    if (second > 127 !== this.masked) return this.#fail(PROTOCOL_ERROR);
    if (opcode === CLOSE || opcode === PING || opcode === PONG) {
      if (!final || short > MAX_CONTROL_BYTES) return this.#fail(PROTOCOL_ERROR);
      if (end > chunk.length) return this.#keep(chunk, at);
      this.#stopped = opcode === CLOSE;
      mask(chunk, start, end, key);
      this.control(opcode, copyOf(chunk, start, end));
      return end;
    }
    if (opcode !== (this.#bytes ? CONTINUATION : BINARY))
      return this.#fail(opcode === TEXT ? undefined : PROTOCOL_ERROR);
    if (this.#end + size > MAX_MESSAGE_BYTES) return this.#fail(TOO_BIG);

    if (final && !this.#bytes && end <= chunk.length && !(lent && size >= SLAB_BYTES)) {
      if (key !== 0) mask(chunk, start, end, key);
      this.message(lent ? copyOf(chunk, start, end) : view(chunk, start, end));
      return end;
    }
    this.#start = this.#end;
    this.#end += size;
    this.#key = key;
    this.#final = final;
    return this.#fill(chunk, start);
  }

  #fill(chunk: Uint8Array, at: number): number {
    const size = Math.min(chunk.length - at, this.#end - this.#filled);
    const bytes = this.#roomFor(this.#filled + size);
    copy(chunk, at, at + size, bytes, this.#filled);
    this.#filled += size;
    const end = this.#end;
    if (this.#filled < end) {
      this.partial();
      return at + size;
    }
    if (this.#key !== 0) mask(bytes, this.#start, end, this.#key);
    if (!this.#final) return at + size;
    this.#bytes = undefined;
    this.#filled = this.#end = 0;
    this.message(view(bytes, 0, end));
    // Behind whatever the message's reader has deferred.
    if (bytes !== NO_BYTES) clock.defer(() => returnBuffer(bytes));
    return at + size;
  }

  #roomFor(size: number): Uint8Array {
    const old = this.#bytes ?? NO_BYTES;
    this.#bytes = size <= old.length ? old : takeBuffer(Math.min(this.#end, GROWTH * size));
    if (this.#bytes !== old && old !== NO_BYTES) {
      copy(old, 0, this.#filled, this.#bytes, 0);
      returnBuffer(old);
    }
    return this.#bytes;
  }

  #keep(chunk: Uint8Array, at: number): number {
    this.#rest = view(chunk, at, chunk.length).slice();
    return chunk.length;
  }

  /** Without a code, it is for a text message. */
  #fail(closeCode: number | undefined): number {
    this.#stopped = true;
    if (closeCode) this.broke(closeCode);
    else this.text();
    return Infinity;
  }
}
