// What is behind `room.call` and `room.stream`. The user's middleware runs outermost, retries inside it, and each attempt is
// one `OutgoingCall`.
import type { Content } from "../../protocol/wire/records.js";
import { leavable } from "../async/leavable.js";
import { runAround } from "../async/middleware.js";
import type { CallMiddleware, CallOptions } from "../toolkit/call-options.js";
import type { Caller } from "./caller.js";
import { OutgoingCall } from "./outgoing-call.js";
import { readAll } from "./read-all.js";
import { Retry } from "./retry.js";
import { captureInput, snapshot } from "./snapshot.js";

/** Makes calls. `parent` is the signal of the call being served, for one that is made from inside it. */
export interface Invoker {
  call(name: string, input?: unknown, options?: CallOptions, parent?: AbortSignal): Promise<unknown>;
  stream(name: string, input?: unknown, options?: CallOptions, parent?: AbortSignal): AsyncGenerator<unknown, void>;
}

/** Makes the calls that have a key, which may become runs, or have to go to the host that has that key. `plain` sends one. */
export interface KeyedCalls {
  call(plain: Invoker, name: string, input: unknown, options: CallOptions, parent?: AbortSignal): Promise<unknown>;
  stream(
    plain: Invoker,
    name: string,
    input: unknown,
    options: CallOptions,
    parent?: AbortSignal,
  ): AsyncGenerator<unknown, void>;
}

const NO_OPTIONS: CallOptions = {};

const contentValue = (content: Content): unknown => content.value;

function begin(call: OutgoingCall, input: unknown, parent: AbortSignal | undefined, retry?: Retry): OutgoingCall {
  if (retry) retry.start(call, input, parent);
  else call.start(input, parent);
  return call;
}

/** Makes calls as they are given, with as many attempts as they ask for. Those with a key go by way of `keyed`, if it has that. */
class DirectInvoker implements Invoker {
  readonly #caller: Caller;
  readonly #keyed: (() => Promise<KeyedCalls>) | undefined;

  constructor(caller: Caller, keyed?: () => Promise<KeyedCalls>) {
    this.#caller = caller;
    this.#keyed = keyed;
  }

  call(name: string, input?: unknown, options = NO_OPTIONS, parent?: AbortSignal): Promise<unknown> {
    const keyed = this.#keyed;
    if (options?.key !== undefined && keyed) {
      input = captureInput(input, this.#caller.resources.limits);
      return keyed().then((calls) => calls.call(new DirectInvoker(this.#caller), name, input, options, parent));
    }
    if (!options?.retry) return this.#callOnce(name, input, options, parent);
    const retry = new Retry(this.#caller, options.retry);
    input = snapshot(input);
    const attempt = (): Promise<unknown> =>
      this.#callOnce(name, input, options, parent, retry).catch((error) => {
        retry.failed(error);
        return attempt();
      });
    return attempt();
  }

  stream(name: string, input?: unknown, options = NO_OPTIONS, parent?: AbortSignal): AsyncGenerator<unknown, void> {
    const keyed = this.#keyed;
    if (options?.key !== undefined && keyed) {
      input = captureInput(input, this.#caller.resources.limits);
      return relay(async (opened) =>
        opened((await keyed()).stream(new DirectInvoker(this.#caller), name, input, options, parent)),
      );
    }
    input = snapshot(input);
    const streamOnce = (retry?: Retry) =>
      readAll(
        () => begin(new OutgoingCall(this.#caller, name, options, undefined), input, parent, retry),
        contentValue,
      );
    if (!options?.retry) return streamOnce();
    const retry = new Retry(this.#caller, options.retry);
    return relay(async function* (opened) {
      for (;;) {
        const items = opened(streamOnce(retry));
        const first = await items.next().catch((error) => retry.failed(error));
        if (!first) continue;
        if (!first.done) yield first.value;
        return yield* items;
      }
    });
  }

  #callOnce(name: string, input: unknown, options: CallOptions, parent?: AbortSignal, retry?: Retry): Promise<unknown> {
    return new Promise((resolve, reject) =>
      begin(new OutgoingCall(this.#caller, name, options, { resolve, reject }), input, parent, retry),
    );
  }
}

export function createInvoker(
  caller: Caller,
  given: readonly CallMiddleware[] = [],
  keyed?: () => Promise<KeyedCalls>,
): Invoker {
  const { tracing } = caller.resources;
  // Innermost, so that the span has the name that is really called, and nothing replaces the `meta` with its trace.
  const middleware = tracing ? [...given, tracing.aroundCall] : given;
  const direct = new DirectInvoker(caller, keyed);
  if (middleware.length === 0) return direct;

  return {
    call: async (name, input, options = NO_OPTIONS, parent) =>
      runAround(middleware, { name, input: snapshot(input), options, stream: false }, (call) =>
        direct.call(call.name, call.input, call.options, parent),
      ),
    stream(name, input, options = NO_OPTIONS, parent) {
      const call = { name, input: snapshot(input), options, stream: true };
      return relay((opened) =>
        runAround(middleware, call, (last) => opened(direct.stream(last.name, last.input, last.options, parent))),
      );
    },
  };
}

/**
 * The stream that `open` gives, started at the first read. Leaving it also ends, at once, the streams that were passed
 * to `opened`, whatever has been wrapped around them.
 */
export function relay(
  open: (opened: <T extends AsyncGenerator>(inner: T) => T) => unknown,
): AsyncGenerator<unknown, void> {
  const inners: AsyncGenerator[] = [];
  let left = false;
  const leave = (): void => {
    left = true;
    for (const inner of inners.splice(0)) void inner.return(undefined);
  };
  const items = (async function* () {
    try {
      yield* (await open((inner) => {
        inners.push(inner);
        if (left) leave();
        return inner;
      })) as AsyncIterable<unknown>;
    } finally {
      leave();
    }
  })();
  return leavable(items, leave);
}
