export const SECONDS = 60;

export interface Second {
  calls: number;
  failures: number;
}

/** How many calls ended in each second of the last minute. */
export class Rates {
  /** The calls so far of the last second that had any. */
  latest = 0;
  readonly #seconds = new Map<number, Second>();

  count(now: number, failed: boolean): void {
    const at = Math.floor(now / 1000);
    let second = this.#seconds.get(at);
    if (!second) {
      for (const old of this.#seconds.keys()) if (old <= at - SECONDS) this.#seconds.delete(old);
      second = { calls: 0, failures: 0 };
      this.#seconds.set(at, second);
    }
    this.latest = ++second.calls;
    if (failed) second.failures++;
  }

  /** Oldest first. The last is still being counted. */
  history(now: number): Second[] {
    const first = Math.floor(now / 1000) - SECONDS + 1;
    return Array.from({ length: SECONDS }, (_, at) => this.#seconds.get(first + at) ?? { calls: 0, failures: 0 });
  }
}
