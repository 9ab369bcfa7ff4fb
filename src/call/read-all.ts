// A direction's contents as an async generator. It is written by hand, so that a reader who waits is handed a content as it
// arrives: a generator function would take four promises for each, and the inbox would have to keep the bytes meanwhile.
import { Queue } from "../../protocol/primitives/queue.js";
import type { Content } from "../../protocol/wire/records.js";

export interface ContentReader {
  /** The next content, `null` after the last, or `undefined` if it is still to come. Throws the call's failure. */
  read(): Content | null | undefined;
  /** Calls `then` once, when `read` may have something new. */
  onReadable(then: () => void): void;
  /** The reader wants no more. */
  leave(): void;
}

type Step = IteratorResult<unknown, void>;

/** Its generator brings all that one has beside `next`, `return` and `throw`, such as `Symbol.asyncDispose`. */
async function* empty() {}

const stepOf = (value: unknown): Step => ({ value, done: false });

/** `start` runs at the first read. `accept` gives what the reader gets for a content, or a promise of it. */
export function readAll(
  start: () => ContentReader,
  accept: (content: Content) => unknown,
): AsyncGenerator<unknown, void> {
  const requests = new Queue<(step: Step | Promise<Step>) => void>();
  let reader: ContentReader | undefined;
  let left = false;

  const leave = (): void => {
    left = true;
    reader?.leave();
  };
  const fail = async (error: unknown): Promise<never> => {
    leave();
    throw error;
  };
  const take = (): Step | Promise<Step> | undefined => {
    if (!left) reader ??= start();
    // Starting runs the user's code, which may have left.
    const content = left ? null : reader?.read();
    if (content) {
      const value = accept(content);
      return value instanceof Promise ? value.then(stepOf, fail) : stepOf(value);
    }
    if (content === undefined) return void reader?.onReadable(serve);
    leave();
    return { value: undefined, done: true };
  };
  const serve = (): void => {
    for (; requests.length > 0; requests.shift()) {
      let step: ReturnType<typeof take>;
      try {
        step = take();
      } catch (error) {
        step = fail(error);
      }
      if (!step) return;
      requests.peek()?.(step);
      // It stays first in line until it has settled, so that nothing is read past a content that may yet be refused.
      if (step instanceof Promise) return void step.catch(() => {}).then(() => requests.shift() && serve());
    }
  };
  const next = () =>
    new Promise<Step>((resolve) => {
      requests.push(resolve);
      if (requests.length === 1) serve();
    });
  const finish = async (value: unknown): Promise<IteratorResult<unknown>> => {
    leave();
    await next();
    return { value: await value, done: true };
  };

  return Object.assign(empty(), {
    next,
    return: finish,
    throw: (error: unknown) => finish(undefined).then(() => fail(error)),
  }) as AsyncGenerator<unknown, void>;
}
