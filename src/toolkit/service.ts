import { ToolError } from "../../protocol/errors.js";
import type { CompiledTool, CompiledToolkit } from "./compile.js";
import type { Context } from "./context.js";
import type { IncomingCall } from "./incoming-call.js";
import type { KeyStore } from "./key-store.js";
import type { Approval, ApprovalRequest } from "./person.js";
import { tracing } from "./tracing.js";

export interface ServiceOptions {
  /** How many of its calls run at once. The rest wait their turn. Default: no limit. */
  concurrency?: number;
  /** Decides on calls that need approval, in place of the room's people. Only `true` or `{ approved: true }` lets one run. */
  approve?: (request: ApprovalRequest, ctx: Context) => boolean | Approval | PromiseLike<boolean | Approval>;
  /** `ttl` is how long a key's outcome is kept, in milliseconds: 10 minutes by default. A `store` keeps it past a restart. */
  keys?: { ttl?: number; store?: KeyStore };
  /** Values to take out of errors, progress and the log. */
  secrets?: readonly (string | undefined)[] | (() => readonly (string | undefined)[]);
}

/** One hosted toolkit at work: it gives calls their `concurrency` slots, and knows when it has none left. */
export class Service {
  /** Calls that have begun keep the version that they began with. */
  kit: CompiledToolkit;
  readonly options: ServiceOptions;
  /** The keyed runs that someone wants. */
  readonly runs = new Set<IncomingCall>();
  readonly #concurrency: number;
  readonly #waiting = new Map<IncomingCall, () => void>();
  #running = 0;
  #held = 0;
  #starting = false;
  readonly #onIdle: (() => void)[] = [];

  constructor(kit: CompiledToolkit, options: ServiceOptions = {}) {
    this.kit = kit;
    this.options = options;
    this.#concurrency = options.concurrency ?? Infinity;
  }

  get idle(): boolean {
    return this.#held === 0;
  }

  admit(call: IncomingCall, tool: CompiledTool, nested: boolean): void {
    const { middleware } = this.kit;
    call.service = this;
    this.#held++;
    if (this.#running < this.#concurrency) {
      this.#running++;
      void tracing.execute(call, tool, middleware, this.#ended);
    } else if (call.key !== undefined && call.host.keys.knows(call))
      void tracing.execute(call, tool, middleware, undefined);
    else if (nested) {
      // Its parent may hold the very slot that it would wait for.
      call.fail(
        new ToolError(
          "overloaded",
          `${call.name} is at its concurrency (${this.#concurrency}), and a nested call does not wait.`,
        ),
      );
    } else this.#waiting.set(call, () => void tracing.execute(call, tool, middleware, this.#ended));
  }

  secrets(): readonly unknown[] {
    const { secrets = [] } = this.options;
    try {
      return [...(typeof secrets === "function" ? secrets() : secrets)];
    } catch {
      // This is asked while a call is being ended, which must go on.
      return [];
    }
  }

  hold(run: IncomingCall): void {
    this.runs.add(run);
    this.#held++;
  }

  release(run: IncomingCall): void {
    if (this.runs.delete(run)) this.forget();
  }

  dequeue(call: IncomingCall): void {
    this.#waiting.delete(call);
  }

  forget(): void {
    if (--this.#held === 0 && this.#onIdle.length > 0) for (const onIdle of this.#onIdle.splice(0)) onIdle();
  }

  /** Turns away the calls that wait for a slot. Calls `onIdle` when the others have ended and their answers have arrived. */
  drain(onIdle: () => void): void {
    for (const call of this.#waiting.keys())
      call.fail(new ToolError("unavailable", `${call.name} was not started: its host is leaving.`));
    if (this.idle) onIdle();
    else this.#onIdle.push(onIdle);
  }

  /** A slot is free only when the tool has really returned, even if its call was cancelled long before. */
  readonly #ended = (): void => {
    this.#running--;
    // A loop, not recursion: each start may end at once.
    if (this.#starting || this.#waiting.size === 0) return;
    this.#starting = true;
    for (const [call, start] of this.#waiting) {
      if (this.#running >= this.#concurrency) break;
      this.#waiting.delete(call);
      this.#running++;
      start();
    }
    this.#starting = false;
  };
}
