// The code toolkit's host, and a caller that makes the same calls itself and from a program.
import { setTimeout as sleep } from "node:timers/promises";
import { connect, type Room } from "toolroom";
import { type CodeResult, codeToolkit } from "toolroom/toolkits";
import { median } from "../harness/statistics.js";

export type Pace = "inTurn" | "atOnce";

const CALLS = 200;
/** In runs. V8 needs some 20,000 calls to optimise either path. */
const WARM_UP = 100;
const SAMPLES = 41;
const PAUSE = 20;

const ORDER = '{ id, sku: "tea-" + id, quantity: 2, price: 4.5, tags: ["new", "gift"] }';
const EXPECTED = (CALLS * (CALLS - 1)) / 2;

/** Node runs the very same text. */
const PROGRAMS: Record<Pace, string> = {
  inTurn: `let sum = 0;
    for (let id = 0; id < ${CALLS}; id++) sum += (await tools.shop.quote(${ORDER})).id;
    return sum;`,
  atOnce: `const quotes = await Promise.all(Array.from({ length: ${CALLS} }, (_, id) => tools.shop.quote(${ORDER})));
    return quotes.reduce((sum, quote) => sum + quote.id, 0);`,
};

let room: Room;

export async function host(url: string): Promise<void> {
  await (await connect(url, { name: "code" })).host(await codeToolkit());
}

export async function join(url: string): Promise<void> {
  room = await connect(url);
  await Promise.all([room.waitFor("shop"), room.waitFor("code")]);
}

const run = async (code: string): Promise<unknown> => ((await room.call("code.run", { code })) as CodeResult).value;

async function time(work: () => Promise<unknown>, expected: unknown): Promise<number> {
  const start = performance.now();
  const result = await work();
  if (result !== expected) throw new Error(`Got ${result}, not ${expected}.`);
  return performance.now() - start;
}

/** Milliseconds from `room.call` to the result, for runs back to back. */
export async function start(): Promise<number> {
  const times: number[] = [];
  for (let index = 0; index < WARM_UP + SAMPLES; index++)
    times.push(await time(() => run(`const n: number = ${index}; return n;`), index));
  return median(times.slice(WARM_UP));
}

/** Milliseconds for all the calls. The program's include its start. */
export type Times = { node: number; program: number };

/** In the first runs, and after the warm-up. */
export async function calls(pace: Pace): Promise<{ first: Times; warm: Times }> {
  const tools = { shop: { quote: (order: unknown) => room.call("shop.quote", order) } };
  const direct = new Function("tools", `return async () => { ${PROGRAMS[pace]} }`)(tools);
  const [node, program]: [number[], number[]] = [[], []];
  for (let index = 0; index < WARM_UP + SAMPLES; index++) {
    // A pause before each, so that neither pays for what the other has left to tidy up.
    await sleep(PAUSE);
    node.push(await time(direct, EXPECTED));
    await sleep(PAUSE);
    program.push(await time(() => run(PROGRAMS[pace]), EXPECTED));
  }
  const from = (index: number): Times => ({
    node: median(node.slice(index, index + SAMPLES)),
    program: median(program.slice(index, index + SAMPLES)),
  });
  return { first: from(0), warm: from(WARM_UP) };
}
