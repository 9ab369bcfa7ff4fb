import type { Link } from "../../../protocol/flow/link.js";
import { type Lane, Scheduler } from "../../../protocol/flow/scheduler.js";
import { view } from "../../../protocol/primitives/bytes.js";
import { type Frame, makeFrame } from "../../../protocol/wire/frames.js";
import { type ByteUsage, charge } from "../state/byte-usage.js";

/** What a waiting frame costs beside its body. */
const FRAME_OVERHEAD = 256;

/** The link that frames go out on, and the counts that waiting frames are added to. */
export interface ReceivingSession {
  readonly link: Link;
  readonly member: { readonly usage: ByteUsage };
  readonly room: { readonly shared: ByteUsage };
  /** Bytes that wait to be sent to it. */
  queuedBytes: number;
}

/** A frame with bytes of its own, so that keeping it does not keep the whole message that it came in. */
export function copyFrame(frame: Frame): Frame {
  const { type, flags, number, slot, bytes, start, end } = frame;
  return makeFrame(type, flags, number, slot, new Uint8Array(view(bytes, start, end)));
}

export function costOf(frame: Frame | undefined): number {
  return frame ? frame.end - frame.start + FRAME_OVERHEAD : 0;
}

/**
 * What one connection sends to another. While the receiver's link has room it passes straight through. Otherwise the
 * senders take turns, and within a sender's turn its calls do.
 */
export class ForwardQueue {
  readonly to: ReceivingSession;
  /** The sender's slot, which the receiver sees on every frame. */
  readonly slot: number;
  /** Bytes that wait here. */
  bytes = 0;
  #scheduler: Scheduler | undefined;
  #closed = false;

  constructor(from: { readonly slot: number }, to: ReceivingSession) {
    this.to = to;
    this.slot = from.slot;
  }

  /** Sends a frame that keeps its order among the others sent this way. */
  send(frame: Frame): void {
    if (this.to.link.free) {
      this.to.link.write(frame, this.slot);
      return;
    }
    const waiting = copyFrame(frame);
    this.count(costOf(waiting));
    this.schedule((batch) => {
      this.count(-costOf(waiting));
      batch.add(waiting, this.slot);
      return false;
    });
  }

  schedule(lane: Lane): void {
    if (!this.#scheduler) {
      const scheduler = new Scheduler();
      this.#scheduler = scheduler;
      this.to.link.schedule((batch) => {
        if (this.#closed) return false;
        scheduler.emit(batch);
        if (scheduler.empty) this.#scheduler = undefined;
        return !scheduler.empty;
      });
    }
    this.#scheduler.add(lane);
  }

  count(bytes: number): void {
    // Subtracting nothing gives -0, after which V8 would keep each of these counts as a float of its own.
    if (this.#closed || bytes === 0) return;
    this.bytes += bytes;
    this.to.queuedBytes += bytes;
    charge(this.to.member.usage, this.to.room.shared, bytes);
  }

  /** Drops what waits. The ends send it again on their next route. */
  close(): void {
    this.count(-this.bytes);
    this.#closed = true;
    this.#scheduler = undefined;
  }
}
