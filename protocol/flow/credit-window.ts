import { KiB, MiB } from "../values/limits.js";

/** Enough to keep a stream busy between two processes. More would only stand in line ahead of other calls. */
const BASE_WINDOW = MiB;
/** The base window while other calls begin, since each waits behind all of it. On loopback it slows the stream by a quarter. */
const SHARED_WINDOW = 256 * KiB;
/** How long after another call's beginning that lasts, in milliseconds. */
const SHARED_TIME = 100;
const MAX_WINDOW = 24 * MiB;
/** The part of a round trip that the base window covers, in milliseconds. */
const BASE_ROUND_TRIP = 3;

/** How far a stream's sender should be allowed ahead of its reader: a few round trips' worth of reading. */
export class CreditWindow {
  #target = 0;
  #leastRoundTrip = Infinity;
  /** The limit before the credit that is being timed. A byte past it shows that the credit has arrived. */
  timedLimit = Infinity;
  #timedAt = 0;
  #periodStart = 0;
  #periodTaken = -1;
  #calls = 0;
  #sharedUntil = 0;

  /**
   * Call before raising the credit from `limit`, when the reader has `taken` that many bytes and its participant has had that
   * many `calls`. Gives the window.
   */
  next(taken: number, limit: number, now: number, calls: number): number {
    if (calls > (this.#calls || calls)) this.#sharedUntil = now + SHARED_TIME;
    this.#calls = calls;
    if (this.timedLimit === Infinity) {
      this.timedLimit = limit;
      this.#timedAt = now;
    }
    const elapsed = now - this.#periodStart;
    if (this.#periodTaken < 0 || elapsed >= this.#leastRoundTrip) {
      if (this.#periodTaken >= 0) {
        const inFlight = ((taken - this.#periodTaken) * (this.#leastRoundTrip - BASE_ROUND_TRIP)) / elapsed;
        this.#target = Math.min(MAX_WINDOW, Math.max(3 * inFlight, 0.8 * this.#target));
      }
      this.#periodStart = now;
      this.#periodTaken = taken;
    }
    // A stream earns its window by being read.
    return Math.min(Math.max(this.#target, now < this.#sharedUntil ? SHARED_WINDOW : BASE_WINDOW), 3 * taken);
  }

  /** Call when a byte past `timedLimit` has come. */
  answered(now: number): void {
    this.#leastRoundTrip = Math.min(this.#leastRoundTrip, Math.max(1, now - this.#timedAt));
    this.timedLimit = Infinity;
  }
}
