// The one caller of depot.ts.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type BinaryContent, connect, isBinary, type Room } from "toolroom";
import { inLanes, timed } from "../harness/lanes.js";
import { CHUNK_BYTES, checkBulkChunk, checkQuote, order } from "../payloads.js";

const IN_FLIGHT = 128;
const PROBE_PERIOD = 50;

let room: Room;
let lastId = 0;

export async function join(url: string): Promise<void> {
  room = await connect(url);
  await room.waitFor("depot");
}

export async function call(): Promise<void> {
  const asked = order(lastId++);
  checkQuote(asked, await room.call("depot.quote", asked));
}

export async function calls(count: number): Promise<void> {
  await inLanes(IN_FLIGHT, (index) => index < count, call);
}

export interface Chunks {
  tool: "bytes" | "text";
  size: number;
  /** How many a stream's reader takes before it stalls. A stream earns its window by being read. */
  read: number;
}

const readers: (() => Promise<void>)[] = [];

function startReader({ tool, size }: Chunks): () => Promise<void> {
  const chunks = room.stream(`depot.${tool}`, { size })[Symbol.asyncIterator]();
  let index = 0;
  return async () => {
    const { value } = await chunks.next();
    const right = isBinary(value) ? value.data[size - 1] === index % 256 : Number(value) === index;
    if (!right) throw new Error(`Chunk ${index} of a stream is wrong.`);
    index++;
  };
}

/** Opens `count` streams at once, reads the start of each and leaves them open. */
export async function stall(count: number, chunks: Chunks): Promise<void> {
  readers.push(...Array.from({ length: count }, () => startReader(chunks)));
  await readOn(chunks.read);
}

export async function readOn(chunks: number): Promise<void> {
  await Promise.all(readers.map((read) => inLanes(1, (index) => index < chunks, read)));
}

/** Reads one stream for as long as `more` says so, and gives its bytes. */
async function download(more: (bytes: number) => boolean): Promise<number> {
  let index = 0;
  for await (const chunk of room.stream("depot.bulk")) {
    checkBulkChunk(index++, (chunk as BinaryContent).data);
    if (!more(index * CHUNK_BYTES)) break;
  }
  return index * CHUNK_BYTES;
}

/** Milliseconds from the call until half of `size` bytes have come, and until all have. */
export async function timeStream(size: number): Promise<{ half: number; whole: number }> {
  const start = performance.now();
  let half = 0;
  await download((bytes) => {
    if (bytes <= size / 2) half = performance.now() - start;
    return bytes < size;
  });
  return { half, whole: performance.now() - start };
}

/** The milliseconds of each small call, made by the clock from the downloads' first moment on. */
export async function callBeside(downloads: number, duration: number) {
  const start = performance.now();
  const going = (): boolean => performance.now() - start < duration;
  let chunks = 0;
  async function probe(): Promise<number[]> {
    const probes: Promise<number>[] = [];
    for (; going(); await sleep(PROBE_PERIOD)) probes.push(timed(call));
    return Promise.all(probes);
  }
  function count(): boolean {
    if (going()) chunks++;
    return going();
  }
  const reading = Array.from({ length: downloads }, () => download(count));
  const [times] = await Promise.all([probe(), ...reading]);
  return { times, bytesPerSecond: (1000 * chunks * CHUNK_BYTES) / duration };
}

/** Room for a content's own framing, so that the largest is just within `maxContentBytes`. */
const MARGIN = 1024;
const ORDER_BYTES = JSON.stringify(order(999_999)).length + 1;

const CONTENTS = {
  binary: (size: number) => new Uint8Array(size).fill(7),
  text: (size: number) => "naïve 你好 text ".repeat(size / 19),
  json: (size: number) => Array.from({ length: size / ORDER_BYTES }, (_, id) => order(id)),
};

/** Milliseconds for one content to reach the host and come back. */
export async function echo(type: keyof typeof CONTENTS, size: number): Promise<number> {
  const sent = CONTENTS[type](Math.floor(size - MARGIN));
  const start = performance.now();
  const back = await room.call("depot.echo", sent);
  const took = performance.now() - start;
  const same = isBinary(back) ? Buffer.compare(back.data, sent as Uint8Array) === 0 : isDeepStrictEqual(back, sent);
  if (!same) throw new Error(`The ${type} content came back changed.`);
  return took;
}
