interface Event {
  readonly time: number;
  readonly order: number;
  action: (() => void) | undefined;
}

/** Far more than any seed needs. A run that gets here is spinning. */
const MAX_TICKS = 1_000_000;
const settled = Promise.resolve();

const earlier = (a: Event, b: Event): boolean => a.time < b.time || (a.time === b.time && a.order < b.order);

/** Virtual time. A tick is one event, the promise callbacks that follow from it, and what they defer. */
export class Loop {
  time = 0;
  ticks = 0;
  /** Runs when a tick is over and nothing is half done. */
  afterTick = (): void => {};
  readonly #heap: Event[] = [];
  #deferred: (() => void)[] = [];
  #order = 0;

  /** Setting the event's `action` to `undefined` calls it off. */
  after(ms: number, action: () => void): Event {
    const heap = this.#heap;
    const event = { time: this.time + ms, order: this.#order++, action };
    let at = heap.length;
    for (; at > 0 && earlier(event, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = event;
    return event;
  }

  defer(action: () => void): void {
    this.#deferred.push(action);
  }

  /** Runs until `done` (true), or until nothing more happens before `deadline` (false). Rejects with what a tick throws. */
  run(done: () => boolean, deadline: () => number): Promise<boolean> {
    return new Promise((resolve, reject) => {
      // A `nextTick` that is queued from a promise callback runs when no other such callback is left.
      const drain = (): void => process.nextTick(step);
      const step = () => {
        try {
          if (this.#deferred.length > 0) this.#runDeferred();
          else {
            this.afterTick();
            if (done()) return resolve(true);
            if (!this.#runNext(deadline())) return resolve(false);
          }
          if (++this.ticks > MAX_TICKS) throw new Error(`Still busy after ${MAX_TICKS} ticks.`);
          void settled.then(drain);
        } catch (error) {
          reject(error);
        }
      };
      void settled.then(drain);
    });
  }

  #runDeferred(): void {
    const actions = this.#deferred;
    this.#deferred = [];
    for (const action of actions) action();
  }

  #runNext(deadline: number): boolean {
    while (this.#heap.length > 0 && this.#heap[0].time <= deadline) {
      const { time, action } = this.#pop();
      if (!action) continue;
      this.time = time;
      action();
      return true;
    }
    this.time = Math.max(this.time, deadline);
    return false;
  }

  #pop(): Event {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop() as Event;
    if (heap.length === 0) return first;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && earlier(heap[child + 1], heap[child])) child++;
      if (!earlier(heap[child], last)) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = last;
    return first;
  }
}
