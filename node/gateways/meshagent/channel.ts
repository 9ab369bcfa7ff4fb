import type { WebSocket } from "ws";
import { DEFAULT_LIMITS, KiB, MiB } from "../../../protocol/limits.js";
import { Queue } from "../../../protocol/queue.js";
import { type Packed, toPackets } from "./packets.js";

/** Unsent bytes beyond which streams wait. */
const HIGH_WATER = MiB;
/** What keeping a packet costs beside its bytes. */
const PACKET_COST = 128;
const PING_INTERVAL = 15_000;
/** A client that shows no sign of life for this many intervals is gone, or has stopped reading. */
const MAX_SILENT_INTERVALS = 2;

/** The sending side of one client's socket, and the watch on whether the client is there. */
export class Channel {
  readonly #ws: WebSocket;
  readonly #unsent = new Queue<Buffer>();
  #unsentBytes = 0;
  #waiters: (() => void)[] = [];
  #lastId = 0n;
  #silentIntervals = 0;
  #pauses = 0;

  constructor(ws: WebSocket) {
    this.#ws = ws;
    // The pings also keep a proxy from cutting the link under a long silent call.
    const heartbeat = setInterval(() => this.#beat(), PING_INTERVAL);
    ws.on("pong", () => this.#alive())
      // One that talks and never reads is not alive.
      .on("message", () => this.#unsent.length === 0 && this.#alive())
      .on("close", () => {
        clearInterval(heartbeat);
        this.#flush();
      });
  }

  nextId(): bigint {
    return ++this.#lastId;
  }

  send(type: string, packed: Packed, id = this.nextId()): void {
    if (this.#ws.readyState !== this.#ws.OPEN) return;
    for (const packet of toPackets(id, type, packed)) {
      this.#unsent.push(packet);
      this.#unsentBytes += packet.length + PACKET_COST;
    }
    if (this.#unsentBytes > DEFAULT_LIMITS.maxBufferedBytes) this.#ws.terminate();
    this.#flush();
  }

  /** Resolves when a stream may send its next chunk. */
  drained(): Promise<void> | undefined {
    return this.#unsentBytes > HIGH_WATER ? new Promise((resolve) => this.#waiters.push(resolve)) : undefined;
  }

  /** Stops reading until every pause has had its `resume`. The protocol has no other way to slow a client. */
  pause(): void {
    if (this.#pauses++ === 0) this.#ws.pause();
  }

  resume(): void {
    if (--this.#pauses === 0) this.#ws.resume();
  }

  #flush(): void {
    const ws = this.#ws;
    const open = ws.readyState === ws.OPEN;
    while (this.#unsent.length > 0 && (!open || ws.bufferedAmount < 64 * KiB)) {
      const packet = this.#unsent.shift() as Buffer;
      this.#unsentBytes -= packet.length + PACKET_COST;
      if (open) ws.send(packet, this.#sent);
    }
    if (this.#unsentBytes <= HIGH_WATER) for (const wake of this.#waiters.splice(0)) wake();
  }

  readonly #sent = (): void => {
    // With a backlog the kernel's buffer is full, so a packet leaves only as the client reads.
    if (this.#unsent.length > 0) this.#alive();
    this.#flush();
  };

  #alive(): void {
    this.#silentIntervals = 0;
  }

  #beat(): void {
    // While reading is paused, its pongs cannot be heard.
    if (this.#pauses > 0 && this.#unsent.length === 0) this.#alive();
    if (++this.#silentIntervals > MAX_SILENT_INTERVALS) this.#ws.terminate();
    else this.#ws.ping();
  }
}
