import { expect, test } from "vitest";
import {
  ASK,
  FRAGMENT,
  FROM_HOST,
  INITIAL_CREDIT,
  READER_WAITS,
  record,
  STREAMS_INPUT,
  TAKES_STREAM,
} from "../support/raw-peer.js";
import { collect, RAW_KIT, refusalOf, stage } from "./stage.js";

const MiB = 2 ** 20;
const HUGE = 2 ** 47;
const small = { limits: { maxBufferedBytes: 8 * MiB } };

/** Streams without end to the raw host, and counts what was pulled. */
function upload(room) {
  const state = { produced: 0 };
  const source = (async function* () {
    for (;;) {
      state.produced += 50_000;
      yield new Uint8Array(50_000);
    }
  })();
  return Object.assign(state, { ended: collect(room.stream("raw.many", source)).catch((error) => error) });
}

/** Resolves once `count` has stood still through many round trips of the real participants. */
async function steady(count, roundTrip) {
  for (let still = 0, last = -1; still < 20 && count() < 200 * MiB; last = count()) {
    await roundTrip();
    still = count() === last ? still + 1 : 0;
  }
  return count();
}

test("a caller that passes its credit is dropped, and not its host", async () => {
  const { caller, unharmed } = await stage();
  const peer = await caller();
  const route = { slot: peer.slot, number: 1 };
  peer.send(
    { type: "open", ...route, name: "kit.echo", flags: STREAMS_INPUT | TAKES_STREAM },
    { type: "chunk", ...route, data: Buffer.alloc(INITIAL_CREDIT + 1) },
  );
  expect((await refusalOf(peer)).message).toMatch(/passed its credit/);
  await unharmed();
});

test("a host that passes its credit is dropped, and not its caller", async () => {
  const { raw, bystander, unharmed } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const signal = new AbortController();
  const result = collect(bystander.stream("raw.many", {}, signal)).catch(({ code }) => code);
  const { slot, number, limit } = await peer.next("open");
  const chunk = { type: "chunk", flags: FROM_HOST, slot, number, data: Buffer.alloc(FRAGMENT) };
  peer.send(
    ...Array.from({ length: Math.floor(limit / FRAGMENT) + 1 }, (_, i) => ({ ...chunk, offset: i * FRAGMENT })),
  );
  expect((await refusalOf(peer)).message).toMatch(/passed its credit/);
  await unharmed();
  signal.abort();
  expect(await result).toBe("cancelled");
});

test("a host that gives no credit stops the caller's producer after one content", async () => {
  const { raw, bystander, unharmed } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const state = upload(bystander);
  await peer.next("chunk");
  expect(await steady(() => state.produced, unharmed)).toBe(50_000);
});

test.each([
  ["reads but never confirms", 0, false],
  ["never confirms, and says that its reader waits", READER_WAITS, false],
  ["never reads", 0, true],
])("a host that grants huge credit and %s cannot grow the caller past its budget", async (_, flags, deaf) => {
  const { raw, join } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const room = await join(small);
  const state = upload(room);
  const { slot, number } = await peer.next("open");
  const grant = () => peer.send({ type: "credit", flags: FROM_HOST | flags, slot, number, limit: HUGE });
  grant();
  if (deaf) peer.ws.pause();
  else await peer.next("chunk", { flags: ASK });
  const produced = await steady(
    () => state.produced,
    async () => {
      grant();
      expect(await room.call("kit.add", { a: 1, b: 1 })).toBe(2);
    },
  );
  expect(produced).toBeLessThan(small.limits.maxBufferedBytes / 4);
});

test("a caller that grants huge credit on many calls and never reads cannot grow the host past its budget", async () => {
  const { caller, seen, unharmed, bystander } = await stage({ host: small });
  const peer = await caller();
  for (let number = 1; number <= 100; number++) peer.open(number, "endless", {}, { flags: TAKES_STREAM, limit: HUGE });
  await peer.next("chunk");
  peer.ws.pause();
  expect(await steady(() => seen.produced, unharmed)).toBeLessThan(small.limits.maxBufferedBytes / 2);
  let read = 0;
  for await (const _ of bystander.stream("kit.endless", {})) if (++read === 50) break;
  expect(read).toBe(50);
});

test("two ends that agree on huge credit cannot grow the server past maxServerBytes", async () => {
  const { raw, unharmed } = await stage({ server: { limits: { maxServerBytes: 4 * MiB } } });
  const host = await raw({ toolkits: [RAW_KIT] });
  const peer = await raw();
  const route = { slot: (await peer.find("raw")).slot, number: 1 };
  peer.send({ type: "open", ...route, name: "raw.many" });
  host.send({ type: "credit", flags: FROM_HOST, slot: (await host.next("open")).slot, number: 1, limit: HUGE });
  await peer.next("credit");
  host.answersPings = false;
  const data = Buffer.alloc(FRAGMENT);
  for (let offset = 0; offset < 8 * MiB; offset += FRAGMENT) peer.send({ type: "chunk", ...route, offset, data });
  expect((await peer.next("close")).envelope).toMatchObject({
    code: "overloaded",
    message: expect.stringMatching(/maxServerBytes/),
  });
  await unharmed();
});

test("new calls to a host that reads nothing are refused once its queue is full", async () => {
  const { raw, unharmed } = await stage({ server: { limits: { maxQueuedBytes: MiB } } });
  const host = await raw({ toolkits: [RAW_KIT] });
  host.answersPings = false;
  const peer = await raw();
  const open = { type: "open", slot: (await peer.find("raw")).slot, name: "raw.one", data: Buffer.alloc(16_000) };
  for (let number = 1; number <= 100; number++) peer.send({ ...open, number });
  const { envelope } = await peer.next("close", { number: 100 });
  expect(envelope).toMatchObject({ code: "overloaded", message: expect.stringMatching(/maxQueuedBytes/) });
  await unharmed();
});

test("callers that declare the largest content and send none of it do not hold up another's input", async () => {
  const { caller, bystander } = await stage();
  const header = record("binary");
  header.writeUInt32BE(64 * MiB, 3);
  for (const peer of [await caller(), await caller()]) {
    peer.send({ type: "open", slot: peer.slot, number: 1, name: "kit.add", data: header });
    await peer.roundTrip();
  }
  expect(await bystander.call("kit.add", { a: 1, b: 1, more: "x".repeat(100_000) })).toBe(2);
});
