import { isUtf8 } from "node:buffer";
import { Socket as NetSocket } from "node:net";
import type { Duplex } from "node:stream";
import { NO_BYTES, readU16 } from "../../protocol/bytes.js";
import { MAX_FRAGMENT_BYTES } from "../../protocol/frames.js";
import type { Socket } from "../../protocol/link.js";
import { MAX_LINK_WINDOW } from "../../protocol/link-window.js";
import { asOwnTick, clock } from "../runtime.js";
import { BINARY, CLOSE, maySendCloseCode, NORMAL, NOT_UTF8, PING, PONG, PROTOCOL_ERROR } from "./opcodes.js";
import { MessageReader } from "./reader.js";
import { release, worthReleasing } from "./release.js";
import { wholeFrame, writeInPlace } from "./write.js";

/** The longest wait for the other side's part in closing. */
export const CLOSE_TIMEOUT = 1000;

/**
 * The link window keeps the backlog below this, unless the other side confirms what it has not read. Node counts a write
 * in full until all of it has left, so an honest link can show two windows: one being written, and one behind it.
 */
const MAX_BACKLOG = MAX_LINK_WINDOW * 2.5;

/** Up to this size, copying a message behind its header costs less than writing the two. */
const SMALL_MESSAGE_BYTES = 2048;

/** The least time between two signs of life while a message arrives. */
const SIGN_OF_LIFE_PERIOD = 50;

export interface Recipient {
  /** The bytes stay as they are until the end of the tick. */
  receive(bytes: Uint8Array): void;
  /** A message is still arriving, which on a slow link can outlast the heartbeats. */
  receivePart(): void;
  /** A text message came, after which nothing is read. */
  receiveText(): void;
  /** Comes once, however the socket ends. */
  closed(): void;
}

// The listeners are shared, and find their socket here: closures would cost every idle connection memory.
const SOCKET = Symbol("socket");
type Carrier = Duplex & { [SOCKET]: WsSocket };

function onData(this: Carrier, chunk: Buffer): void {
  this[SOCKET].read(chunk);
  // Only a socket's chunks are surely its reader's alone. What was deferred meanwhile goes first.
  if (worthReleasing(chunk) && this instanceof NetSocket && this.listenerCount("data") === 1)
    clock.defer(() => release(chunk));
}

function onServerData(this: Carrier, chunk: Buffer): void {
  asOwnTick(() => onData.call(this, chunk));
}

function onClose(this: Carrier): void {
  this[SOCKET].streamClosed();
}

/**
 * An open WebSocket of binary messages. The ws package makes a new buffer for each message that it masks or puts together,
 * and on a bulk stream collecting those takes longer than all the rest. Its objects also double an idle connection's heap.
 */
export class WsSocket extends MessageReader implements Socket {
  recipient: Recipient | undefined;
  readonly #stream: Duplex;
  #signedAt = 0;
  /** Set once the close frame has been written. */
  #cancelCloseTimer: (() => void) | undefined;
  /** Set while a pong waits to leave: the payload of the latest ping. */
  #pinged: Uint8Array | undefined;

  /** `stream` has finished its handshake, and has a listener for errors. */
  constructor(stream: Duplex, side: "client" | "server") {
    super(side === "server");
    this.#stream = stream;
    (stream as Carrier)[SOCKET] = this;
    stream.allowHalfOpen = false;
    if (stream instanceof NetSocket) stream.setTimeout(0).setNoDelay();
    stream.on("data", side === "server" ? onServerData : onData).on("close", onClose);
  }

  get #open(): boolean {
    return !this.#cancelCloseTimer && this.#stream.writable;
  }

  send(bytes: Uint8Array): boolean {
    if (!this.#open) return true;
    const stream = this.#stream;
    const backlog = stream.writableLength;
    if (backlog > MAX_BACKLOG) this.abort();
    // A message that has to wait should not hold on to the larger buffer that it was made in.
    else if (bytes.length <= (backlog > 0 ? MAX_FRAGMENT_BYTES : SMALL_MESSAGE_BYTES))
      stream.write(wholeFrame(BINARY, bytes, !this.masked));
    else {
      writeInPlace(stream, bytes, !this.masked);
      // Any other stream, such as an agent's tunnel, may call a write done and still hold its bytes.
      return stream.writableLength === 0 && stream instanceof NetSocket;
    }
    return true;
  }

  close(): void {
    this.#sayClose(NORMAL);
  }

  abort(): void {
    this.#stream.destroy();
  }

  streamClosed(): void {
    this.#cancelCloseTimer?.();
    this.recipient?.closed();
  }

  protected message(bytes: Uint8Array): void {
    this.recipient?.receive(bytes);
  }

  protected partial(): void {
    const now = clock.now();
    if (now - this.#signedAt < SIGN_OF_LIFE_PERIOD) return;
    this.#signedAt = now;
    this.recipient?.receivePart();
  }

  protected control(opcode: number, payload: Uint8Array): void {
    if (opcode === CLOSE) this.#end(answerToClose(payload));
    if (opcode !== PING) return;
    const waiting = this.#pinged;
    this.#pinged = payload;
    if (!waiting) this.#pong(payload);
  }

  protected text(): void {
    this.recipient?.receiveText();
    this.#end(NORMAL);
  }

  protected broke(closeCode: number): void {
    this.#end(closeCode);
  }

  /** One at a time, and then only the latest (RFC 6455, 5.5.3), so that a peer that pings and never reads fills nothing. */
  #pong(payload: Uint8Array): void {
    if (!this.#open) return;
    this.#stream.write(wholeFrame(PONG, payload, !this.masked), () => {
      if (this.#pinged === payload) this.#pinged = undefined;
      else this.#pong(this.#pinged as Uint8Array);
    });
  }

  #sayClose(code: number | undefined): void {
    const stream = this.#stream;
    if (this.#cancelCloseTimer || stream.destroyed) return;
    const payload = code ? Uint8Array.of(code >> 8, code) : NO_BYTES;
    if (stream.writable) stream.write(wholeFrame(CLOSE, payload, !this.masked));
    this.#cancelCloseTimer = clock.after(CLOSE_TIMEOUT, () => stream.destroy());
  }

  /** Nothing more is read, so there is no answer to wait for. */
  #end(code: number | undefined): void {
    this.#sayClose(code);
    if (this.#stream.writable) this.#stream.end();
  }
}

/** The other side's own code, if its close frame is well-formed. */
function answerToClose(payload: Uint8Array): number | undefined {
  if (payload.length === 0) return undefined;
  if (payload.length === 1 || !maySendCloseCode(readU16(payload, 0))) return PROTOCOL_ERROR;
  return isUtf8(payload.subarray(2)) ? readU16(payload, 0) : NOT_UTF8;
}
