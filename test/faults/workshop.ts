import { EventEmitter, once } from "node:events";
import { type Context, stream, tool, toolkit } from "toolroom";

export interface Run {
  readonly input: unknown;
  readonly ctx: Context;
  finish(result: unknown): void;
  /** Resolves with the reason when `ctx.signal` aborts. */
  readonly aborted: Promise<unknown>;
}

/** A toolkit that records each run, and whose `job` goes on until the test finishes it. */
export function workshop(name = "work") {
  const runs: Run[] = [];
  const events = new EventEmitter();
  const record = (input: unknown, ctx: Context): Promise<unknown> =>
    new Promise((finish) => {
      runs.push({ input, ctx, finish, aborted: once(ctx.signal, "abort").then(() => ctx.signal.reason) });
      events.emit("run");
    });
  const kit = toolkit({
    name,
    tools: {
      job: tool({ input: {}, run: record }),
      echo: tool({
        input: {},
        run(input, ctx) {
          void record(input, ctx);
          return input;
        },
      }),
      mirror: tool({
        input: stream(),
        output: stream(),
        async *run(items, ctx) {
          void record("mirror", ctx);
          yield* items;
        },
      }),
    },
  });
  return {
    kit,
    /** The input of each run so far, in order. */
    ran: () => runs.map(({ input }) => input),
    /** Resolves when the run with that input has started. */
    async run(input: unknown): Promise<Run> {
      for (;;) {
        const found = runs.find((run) => run.input === input);
        if (found) return found;
        await once(events, "run");
      }
    },
  };
}

/** A stream input that the test feeds by hand. */
export function feed() {
  let controller!: ReadableStreamDefaultController;
  const input = new ReadableStream({
    start(given) {
      controller = given;
    },
  });
  return { input, push: (item: unknown) => controller.enqueue(item), end: () => controller.close() };
}

/** `count` numbered lines of about 1 KB. */
export function lines(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${index} ${"é".repeat(500)}`);
}

export async function* streamOf<T>(items: Iterable<T>): AsyncGenerator<T> {
  yield* items;
}

export async function collect<T>(items: AsyncIterable<T>, into: T[] = []): Promise<T[]> {
  for await (const item of items) into.push(item);
  return into;
}
