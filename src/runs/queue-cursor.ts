// One host's place in the queues of one toolkit. Queued runs stay in the store, however many there are, and each host
// reads a page of them when it has a slot. It does not look at a run again unless it is told to go back.
import type { StoredRun } from "./store.js";

const PAGE = 64;

export class QueueCursor {
  readonly #load: (after: number, limit: number) => Promise<StoredRun[]>;
  #page: StoredRun[] = [];
  /** The store may hold runs for it above this `order`. Infinity if it has seen them all. */
  #resumeAt = Infinity;
  #loading = false;

  constructor(load: (after: number, limit: number) => Promise<StoredRun[]>) {
    this.#load = load;
  }

  /** There may be runs that it has not been through. */
  get behind(): boolean {
    return this.#page.length > 0 || this.#loading || this.#resumeAt < Infinity;
  }

  get next(): StoredRun | undefined {
    return this.#page[0];
  }

  /** How many runs it has read and not been through. */
  get length(): number {
    return this.#page.length;
  }

  advance(): void {
    this.#page.shift();
  }

  /** The run of this `order`, and any after it, may be for this host. */
  goBackTo(order: number): void {
    this.#resumeAt = Math.min(this.#resumeAt, order - 1);
  }

  /** Gives up the rest of its page, which is out of date. */
  readAgain(): void {
    if (this.next) this.goBackTo(this.next.order);
    this.#page = [];
  }

  /** Reads the next page, if one is needed and is not being read already. */
  fill(): Promise<void> | undefined {
    if (this.#page.length > 0 || this.#loading || this.#resumeAt === Infinity) return undefined;
    const after = this.#resumeAt;
    this.#resumeAt = Infinity;
    this.#loading = true;
    return this.#load(after, PAGE).then(
      (page) => {
        this.#loading = false;
        this.#page = page;
        if (page.length === PAGE) this.goBackTo((page.at(-1) as StoredRun).order + 1);
      },
      (error: unknown) => {
        this.#loading = false;
        this.goBackTo(after + 1);
        throw error;
      },
    );
  }
}
