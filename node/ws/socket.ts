import { Socket as NetSocket } from "node:net";
import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { MAX_FRAGMENT_BYTES } from "../../protocol/frames.js";
import type { Socket } from "../../protocol/link.js";
import { MAX_LINK_WINDOW } from "../../protocol/link-window.js";
import { clock } from "../runtime.js";
import { MessageReader } from "./reader.js";
import { release, worthReleasing } from "./release.js";
import { writeMessage } from "./write.js";

/** For both sides. `closeTimeout` bounds the wait for the other side's answer to a close. */
export const WS_OPTIONS = { perMessageDeflate: false, closeTimeout: 1000 };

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
  receivePart?(): void;
  /** A text message came, after which nothing is read. */
  receiveText(): void;
}

/**
 * A WebSocket whose handshake, pings and closing are left to ws, and whose messages are read and written here, on the
 * stream beneath it. ws makes a new buffer for each message that it masks or puts together, and on a bulk stream
 * collecting those takes longer than all the rest. Without compression it queues nothing, so the order holds.
 */
export class WsSocket extends MessageReader implements Socket {
  recipient: Recipient | undefined;
  readonly #ws: WebSocket;
  readonly #client: boolean;
  #stream: Duplex | undefined;
  #signedAt = 0;
  #wsListener: ((frame: Buffer) => void) | undefined;

  constructor(ws: WebSocket, side: "client" | "server") {
    super(side === "server");
    this.#ws = ws;
    this.#client = side === "client";
  }

  /** Call it in the tick in which ws opens. */
  takeOver(stream: Duplex): void {
    this.#stream = stream;
    this.#wsListener = stream.listeners("data").at(-1) as (frame: Buffer) => void;
    stream.on("data", this.read.bind(this)).off("data", this.#wsListener);
  }

  override read(chunk: Uint8Array): void {
    super.read(chunk);
    // Only a socket's chunks are surely its reader's alone. What was deferred meanwhile goes first.
    const stream = this.#stream;
    if (worthReleasing(chunk) && stream instanceof NetSocket && stream.listenerCount("data") === 1)
      clock.defer(() => release(chunk));
  }

  send(bytes: Uint8Array): boolean {
    const stream = this.#stream;
    const ws = this.#ws;
    if (!stream || ws.readyState !== ws.OPEN) return true;
    const backlog = stream.writableLength;
    if (backlog > MAX_BACKLOG) {
      ws.terminate();
      return true;
    }
    // A message that has to wait should not hold on to the larger buffer that it was made in.
    const copy = bytes.length <= (backlog > 0 ? MAX_FRAGMENT_BYTES : SMALL_MESSAGE_BYTES);
    writeMessage(stream, bytes, this.#client, copy);
    // Any other stream, such as an agent's tunnel, may call a write done and still hold its bytes.
    return copy || (stream.writableLength === 0 && stream instanceof NetSocket);
  }

  close(): void {
    this.#ws.close(1000);
  }

  abort(): void {
    this.#ws.terminate();
  }

  protected message(bytes: Uint8Array): void {
    this.recipient?.receive(bytes);
  }

  protected override partial(): void {
    const now = clock.now();
    if (now - this.#signedAt < SIGN_OF_LIFE_PERIOD) return;
    this.#signedAt = now;
    this.recipient?.receivePart?.();
  }

  protected control(frame: Buffer): void {
    if (!this.#stream?.destroyed) this.#wsListener?.call(this.#stream, frame);
  }

  protected text(): void {
    this.recipient?.receiveText();
    this.#stream?.end();
  }

  protected broke(closeCode: number): void {
    this.#ws.close(closeCode);
    this.#stream?.end();
  }
}
