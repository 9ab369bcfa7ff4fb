// The host for the works under strain. Its tools count what they do, so that a call that ran twice shows.
import { connect, content, jsonSchema, stream, tool, toolkit } from "toolroom";
import { bulkChunk, ORDER_SCHEMA, type Order, QUOTE_SCHEMA, quote } from "../payloads.js";

const counts = { runs: 0, chunks: 0 };
let openGate = (): void => {};
const gate = new Promise<void>((resolve) => {
  openGate = resolve;
});

/** Not a generator, which keeps its last value alive while it is paused: that would count as toolroom's memory. */
function endless<Chunk>(make: (index: number) => Chunk): AsyncIterable<Chunk> {
  let index = 0;
  const next = async (): Promise<IteratorResult<Chunk>> => {
    counts.chunks++;
    return { value: make(index++) };
  };
  return { [Symbol.asyncIterator]: () => ({ next }) };
}

const orders = { input: jsonSchema<Order>(ORDER_SCHEMA), output: QUOTE_SCHEMA };
const sized = jsonSchema<{ size: number }>({ type: "object", properties: { size: { type: "integer" } } });

const depot = toolkit({
  name: "depot",
  tools: {
    quote: tool({
      ...orders,
      run(order) {
        counts.runs++;
        return quote(order);
      },
    }),
    held: tool({
      ...orders,
      async run(order) {
        counts.runs++;
        await gate;
        return quote(order);
      },
    }),
    bulk: tool({ output: stream("binary"), run: () => endless(bulkChunk) }),
    // These two make each chunk anew, so that what is kept of them takes memory.
    bytes: tool({
      input: sized,
      output: stream("binary"),
      run: ({ size }) => endless((index) => new Uint8Array(size).fill(index)),
    }),
    text: tool({
      input: sized,
      output: stream("text"),
      run: ({ size }) => endless((index) => String(index).padStart(size)),
    }),
    echo: tool({ input: content(), run: (input) => input }),
  },
});

export async function host(url: string): Promise<void> {
  await (await connect(url, { name: "depot" })).host(depot);
}

export const counted = (): typeof counts => counts;

/** Lets every call of `held` return. */
export const release = (): void => openGate();
