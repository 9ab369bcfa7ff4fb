// The open calls between one caller and one host, by number. Most such pairs have one call at a time, which is kept in a
// field.
//
// It also keeps a blank call alive. A full collection that finds no object of a class forgets their shape and drops all
// optimised code that knew it, so calls would be slow after each pause. Shapes change as code runs, so it must be recent.
import { BriefMap } from "../primitives/brief-map.js";

/** A prime, since each host of a pool sees only every nth number. */
const BLANK_PERIOD = 251;

export class CallTable<Call extends object> {
  /** A call that was set while the table was empty, and so is older than all others. */
  #first: Call | undefined;
  #firstNumber = 0;
  #others: BriefMap<number, Call> | undefined;
  size = 0;
  readonly #makeBlank: (latest: Call) => unknown;
  // biome-ignore lint/correctness/noUnusedPrivateClassMembers: it is only held
  #blank: unknown;

  /** `makeBlank` gives an object that holds one of each class which a call like `latest` is made of. */
  constructor(makeBlank: (latest: Call) => unknown) {
    this.#makeBlank = makeBlank;
  }

  get(number: number): Call | undefined {
    return (number === this.#firstNumber && this.#first) || this.#others?.get(number);
  }

  /** `number` is not in the table yet. */
  set(number: number, call: Call): void {
    if (number % BLANK_PERIOD === 0) this.#blank = this.#makeBlank(call);
    if (this.size++ === 0) {
      this.#first = call;
      this.#firstNumber = number;
    } else {
      this.#others ??= new BriefMap();
      this.#others.set(number, call);
    }
  }

  delete(number: number): boolean {
    if (number === this.#firstNumber && this.#first) this.#first = undefined;
    else if (!this.#others?.delete(number)) return false;
    this.size--;
    return true;
  }

  /** In the order in which they were set. A call that is deleted meanwhile is left out. */
  *values(): Generator<Call> {
    if (this.#first) yield this.#first;
    if (this.#others) yield* this.#others.values();
  }
}
