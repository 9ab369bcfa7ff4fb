import type { Clock } from "../../protocol/primitives/clock.js";

/** Each ring walks over all deadlines, so rings keep this far apart, and a millisecond more for every so many of them. */
const LEAST_INTERVAL = 5;
const DEADLINES_PER_MS = 500;

/** One timer for many deadlines, since most are never reached and a timer for each would cost more than its call. */
export class DeadlineTimer {
  readonly #clock: Clock;
  readonly #ring: (now: number) => void;
  readonly #count: () => number;
  #time = Infinity;
  #cancel: (() => void) | undefined;

  /** `ring` ends what is overdue, and calls `set` for each deadline that remains. `count` says how many there are. */
  constructor(clock: Clock, ring: (now: number) => void, count: () => number) {
    this.#count = count;
    this.#clock = clock;
    this.#ring = ring;
  }

  /** Rings at `time` or before, unless that is sooner than rings may follow each other. */
  set(time: number): void {
    if (time >= this.#time) return;
    this.#cancel?.();
    this.#time = time;
    const least = LEAST_INTERVAL + Math.floor(this.#count() / DEADLINES_PER_MS);
    this.#cancel = this.#clock.after(Math.max(least, time - this.#clock.now()), () => {
      this.#time = Infinity;
      this.#ring(this.#clock.now());
    });
  }

  stop(): void {
    this.#cancel?.();
    this.#time = Infinity;
  }
}
