// The outcomes of keys that a host keeps in memory. The oldest go first, and their order is kept in queues: a `Map` finds its
// first entry by walking over all that were deleted before it, which with 100,000 keys takes longer than a call.
import type { Resources } from "../../protocol/flow/inbox.js";
import { Queue } from "../../protocol/primitives/queue.js";
import type { Answer, Kept } from "./stored-keys.js";

type Rules = Pick<Resources, "clock" | "limits">;

interface Entry extends Kept {
  readonly id: string;
  readonly expiresAt: number;
}

function sizeOf(answer: Answer | undefined): number {
  return answer?.content ? answer.content.data.length : answer ? JSON.stringify(answer).length : 0;
}

export class KeptOutcomes {
  readonly #byId = new Map<string, Entry>();
  /** It also holds those that were replaced, until they come first. */
  readonly #byAge = new Queue<Entry>();
  /** The end of `#byAge`, from the oldest that has its answer. Room is made by dropping answers, so that their keys still hold. */
  readonly #answered = new Queue<Entry>();
  #bytes = 0;

  get size(): number {
    return this.#byId.size;
  }

  get(id: string, { clock }: Rules): Kept | undefined {
    const entry = this.#byId.get(id);
    return entry && entry.expiresAt > clock.now() ? entry : undefined;
  }

  keep(id: string, { input, answer }: Kept, ttl: number, { clock, limits }: Rules): void {
    const { maxKeys, maxKeptBytes } = limits;
    const now = clock.now();
    const size = sizeOf(answer);
    const entry: Entry = { id, input, answer, expiresAt: now + ttl };
    this.#dropAnswer(this.#byId.get(id));
    this.#byId.set(id, entry);
    this.#byAge.push(entry);
    this.#answered.push(entry);
    this.#bytes += size;
    if (size > maxKeptBytes) this.#dropAnswer(entry);

    for (let oldest = this.#byAge.peek(); oldest; oldest = this.#byAge.peek()) {
      const isCurrent = this.#byId.get(oldest.id) === oldest;
      if (isCurrent && oldest.expiresAt > now && this.size <= maxKeys && this.#byAge.length <= 2 * maxKeys) break;
      if (isCurrent) this.#byId.delete(oldest.id);
      this.#byAge.shift();
      this.#dropAnswer(oldest);
    }
    while (this.#bytes > maxKeptBytes || this.#answered.length > this.#byAge.length)
      this.#dropAnswer(this.#answered.shift());
  }

  #dropAnswer(entry: Entry | undefined): void {
    if (!entry) return;
    this.#bytes -= sizeOf(entry.answer);
    entry.answer = undefined;
  }
}
