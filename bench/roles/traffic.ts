// A host and a caller in each of several rooms, with numbered calls and a two-way stream, timing their pauses.
import { setTimeout as sleep } from "node:timers/promises";
import { connect, jsonSchema, stream, tool, toolkit } from "toolroom";
import { checkCount } from "../payloads.js";

const PACE = 10;

/** One sequence, which has to arrive whole and in order at the host, and again at the caller. */
class Lane {
  sent = 0;
  ran = 0;
  back = 0;
  #heardAt = performance.now();
  longestPause = 0;

  run(number: unknown): number {
    checkCount("numbers before this one at the host", this.ran, Number(number));
    return this.ran++;
  }

  hear(number: unknown): void {
    checkCount("numbers before this one at the caller", this.back++, Number(number));
    this.longestPause = Math.max(this.longestPause, performance.now() - this.#heardAt);
    this.#heardAt = performance.now();
  }
}

const lanes: Lane[] = [];
const running: Promise<void>[] = [];
let stopped = false;

async function startIn(url: string): Promise<void> {
  const [calls, items] = [new Lane(), new Lane()];
  const once = tool({ input: jsonSchema<{ n: number }>({ type: "object" }), run: ({ n }) => calls.run(n) });
  const echo = tool({
    input: stream("json"),
    output: stream("json"),
    async *run(numbers) {
      for await (const number of numbers) yield items.run(number);
    },
  });
  await (await connect(url)).host(toolkit({ name: "k", tools: { once, echo } }));
  const room = await connect(url);
  async function* numbers(): AsyncGenerator<number> {
    for (; !stopped; await sleep(PACE)) yield items.sent++;
  }
  const calling = async (): Promise<void> => {
    for (; !stopped; await sleep(PACE)) calls.hear(await room.call("k.once", { n: calls.sent++ }));
  };
  const streaming = async (): Promise<void> => {
    for await (const number of room.stream("k.echo", numbers())) items.hear(number);
  };
  lanes.push(calls, items);
  for (const work of [calling(), streaming()]) {
    work.catch(() => {});
    running.push(work);
  }
}

/** Joins a room and does nothing. */
export async function sit(url: string): Promise<void> {
  await connect(url);
}

export async function start(urls: string[]): Promise<void> {
  await Promise.all(urls.map(startIn));
  await flowing();
  for (const lane of lanes) lane.longestPause = 0;
}

/** Resolves when something that was sent from now on has come back in every lane. */
export async function flowing(): Promise<void> {
  const marks = lanes.map(({ sent }) => sent);
  const failure = Promise.all(running);
  while (lanes.some(({ back }, index) => back <= (marks[index] as number))) await Promise.race([sleep(PACE), failure]);
}

/** Throws if anything was lost or repeated. */
export async function stop(): Promise<{ sent: number; longestPause: number }> {
  stopped = true;
  await Promise.all(running);
  for (const { sent, ran, back } of lanes) {
    checkCount("numbers at the host", ran, sent);
    checkCount("numbers at the caller", back, sent);
  }
  const sent = lanes.reduce((sum, lane) => sum + lane.sent, 0);
  return { sent, longestPause: Math.max(...lanes.map(({ longestPause }) => longestPause)) };
}
