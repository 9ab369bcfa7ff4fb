import { expect, test } from "vitest";
import { FROM_HOST, HELD_ONLY, jsonRecord, REPEAT, record, STREAMS_INPUT, TAKES_STREAM } from "../support/raw-peer.js";
import { collect, RAW_KIT, stage } from "./stage.js";

const LOST = { code: "lost", started: "maybe" };
const repeat = { flags: REPEAT };
const BOTH_WAYS = STREAMS_INPUT | TAKES_STREAM;

test("a repeat of a held call gets credit and the same answer, and runs nothing", async () => {
  const { caller, seen } = await stage();
  const peer = await caller();
  peer.open(1, "note", { id: "a" });
  expect(await peer.answer(1)).toBe(1);
  const back = await peer.again();
  back.open(1, "note", { id: "a" }, repeat);
  expect((await back.next("credit")).received).toBe(jsonRecord({ id: "a" }).length);
  expect(await back.answer(1)).toBe(1);
  expect(seen.runs).toEqual(["a"]);
});

test.each(["cut", "leave"])("after a %s, an open at or below the mark is lost and one above it runs", async (how) => {
  const { caller, seen } = await stage();
  const peer = await caller();
  peer.open(5, "note", { id: 5 });
  await peer.answer(5);
  peer.send({ type: "done", slot: peer.slot, number: 5 });
  await peer.request("sync");
  await peer[how]();
  const back = await peer.again();
  back.open(3, "note", { id: 3 });
  for (const id of [4, 5, 6]) back.open(id, "note", { id }, repeat);
  for (const id of [3, 4, 5]) expect(await back.answer(id)).toMatchObject(LOST);
  expect(await back.answer(6)).toBe(2);
  expect(seen.runs).toEqual([5, 6]);
});

test("a repeat from a caller that the host may have forgotten is lost, and its new call runs", async () => {
  const { caller, seen } = await stage({ host: { limits: { maxRememberedCallers: 1 } } });
  const [first, second] = [await caller(), await caller()];
  first.open(1, "note", { id: "once" });
  await first.answer(1);
  await first.leave();
  await second.roundTrip();
  await second.leave();
  const back = await first.again();
  back.open(1, "note", { id: "once" }, repeat);
  back.open(2, "note", { id: "new" });
  expect(await back.answer(1)).toMatchObject(LOST);
  expect(await back.answer(2)).toBe(2);
  expect(seen.runs).toEqual(["once", "new"]);
});

test("a host ignores an open from an older epoch, which a server that forgot the caller lets through", async () => {
  const { caller, seen, unharmed } = await stage();
  const peer = await caller({ epoch: 5 });
  await peer.roundTrip();
  await peer.leave();
  const stale = await peer.again(4);
  stale.open(2000, "note", { id: "stale" });
  await stale.request("sync");
  await unharmed();
  expect(stale.frames.filter(({ type }) => type === "close")).toEqual([]);
  const fresh = await stale.again(6);
  fresh.open(2000, "note", { id: "fresh" });
  await fresh.answer(2000);
  expect(seen.runs).toEqual(["fresh"]);
});

test("resumed cancels the calls that were not repeated, and a later repeat is lost", async () => {
  const { caller, seen } = await stage();
  const peer = await caller();
  for (const id of [1, 2, 3]) peer.open(id, "hang", { id });
  await peer.next("status", { number: 3 });
  const back = await peer.again();
  back.open(2, "hang", { id: 2 }, repeat);
  expect((await back.next("status", { number: 2 })).envelope).toMatchObject({ progress: true, done: 1 });
  expect(seen.aborted).toEqual([]);
  back.send({ type: "resumed", slot: back.slot });
  back.open(3, "hang", { id: 3 }, repeat);
  expect(await back.answer(3)).toMatchObject(LOST);
  await back.roundTrip();
  expect(seen).toMatchObject({ runs: [1, 2, 3], aborted: [1, 3] });
});

test("a repeat that is for a held call only starts nothing", async () => {
  const { caller, seen } = await stage();
  const peer = await caller();
  peer.open(1, "note", { id: 1 }, { flags: REPEAT | HELD_ONLY });
  expect(await peer.answer(1)).toMatchObject({ code: "unavailable", started: "no", again: "now" });
  expect((await peer.next("credit")).received).toBe(0);
  expect(seen.runs).toEqual([]);
});

test("a background run outlives every cancel but an abort", async () => {
  const { caller, seen } = await stage();
  const peer = await caller();
  for (const [number, code] of [
    [1, "timeout"],
    [2, "cancelled"],
  ]) {
    peer.open(number, "hang", { id: code }, { envelope: { key: code, background: true } });
    await peer.next("status", { number });
    peer.send({ type: "cancel", slot: peer.slot, number, envelope: { code } });
  }
  await peer.roundTrip();
  expect(seen.aborted).toEqual(["cancelled"]);
});

test("a gap in the input ends only that call, as lost", async () => {
  const { caller, seen, unharmed } = await stage();
  const peer = await caller();
  const route = { slot: peer.slot, number: 2 };
  peer.open(1, "hang", { id: 1 });
  peer.send({ type: "open", ...route, name: "kit.echo", flags: BOTH_WAYS });
  peer.send({ type: "chunk", ...route, offset: 1, data: record("empty") });
  expect(await peer.answer(2)).toMatchObject(LOST);
  await peer.roundTrip();
  expect(seen.aborted).toEqual([]);
  await unharmed();
});

test("a gap in the output ends only that call, as lost", async () => {
  const { raw, bystander, unharmed } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const results = Promise.allSettled([bystander.call("raw.one", {}), bystander.call("raw.one", {})]);
  for (const offset of [1, 0]) {
    const { slot, number } = await peer.next("open");
    peer.send({ type: "close", flags: FROM_HOST, slot, number, offset, data: jsonRecord(1) });
  }
  expect(await results).toMatchObject([{ reason: { code: "lost" } }, { value: 1 }]);
  expect((await peer.next("cancel")).envelope).toEqual({ code: "lost" });
  await unharmed();
});

test("a real caller repeats in order, says resumed, and resends nothing before it knows the host's position", async () => {
  const { raw, bystander } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const text = "x".repeat(30_000);
  const results = Promise.all([bystander.call("raw.one", text), bystander.call("raw.one", {})]);
  await peer.next("chunk");
  await peer.next("open", { number: 2 });

  const back = await raw({ ...peer.greeting, epoch: 2, toolkits: [RAW_KIT] });
  const { slot } = await back.next("resumed");
  const third = bystander.call("raw.one", {});
  await back.next("open", { number: 3, flags: 4 });
  const sent = back.messages.flat().filter((frame) => frame.slot === slot && frame.type !== "caller");
  expect(sent.map(({ type, number, flags, data }) => [type, number, flags & REPEAT, data?.length])).toEqual([
    ["open", 1, REPEAT, 0],
    ["open", 2, REPEAT, jsonRecord({}).length],
    ["resumed", 0, 0, undefined],
    ["open", 3, 0, jsonRecord({}).length],
  ]);

  back.send({ type: "credit", flags: FROM_HOST, slot, number: 1, received: 10_000, limit: 40_000 });
  const { offset, data } = await back.next("close", { number: 1 });
  expect([offset, data]).toEqual([10_000, record("text", text).subarray(10_000)]);
  for (const number of [1, 2, 3])
    back.send({ type: "close", flags: FROM_HOST, slot, number, data: jsonRecord(number) });
  expect([...(await results), await third]).toEqual([1, 2, 3]);
});

test("a real host resends from the position in the repeat", async () => {
  const peer = await (await stage()).caller();
  peer.open(1, "endless", {}, { flags: TAKES_STREAM });
  await peer.next("chunk");
  const back = await peer.again();
  back.open(1, "endless", {}, { flags: TAKES_STREAM | REPEAT, received: 5000 });
  expect((await back.next("chunk")).offset).toBe(5000);
});

test("a real caller skips the bytes that it has, when a host sends them again", async () => {
  const { raw, bystander } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const items = bystander.stream("raw.many", {});
  const first = items.next();
  const { slot, number } = await peer.next("open");
  peer.send({ type: "chunk", flags: FROM_HOST, slot, number, data: jsonRecord(1) });
  expect((await first).value).toBe(1);
  const back = await raw({ ...peer.greeting, epoch: 2, toolkits: [RAW_KIT] });
  expect((await back.next("open")).received).toBe(jsonRecord(1).length);
  back.send({ type: "close", flags: FROM_HOST, slot, number, data: Buffer.concat([jsonRecord(1), jsonRecord(2)]) });
  expect(await collect(items)).toEqual([2]);
});

test("an open to a slot that has ended is answered with detached", async () => {
  const peer = await (await stage()).caller();
  peer.open(1, "add", {}, { slot: 99 });
  expect(await peer.next("detached")).toMatchObject({ slot: 99, number: 0, flags: FROM_HOST });
});

test("done travels with the next call, and alone when there is none", async () => {
  const { raw, bystander } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const calling = (async () => {
    for (let i = 0; i < 5; i++) await bystander.call("raw.one", {});
  })();
  for (let i = 0; i < 5; i++) {
    const { slot, number } = await peer.next("open");
    peer.send({ type: "close", flags: FROM_HOST, slot, number, data: jsonRecord(i) });
  }
  await calling;
  await peer.next("done", { number: 5 });
  const withDone = peer.messages.map((frames) => frames.map(({ type }) => type)).filter(([type]) => type === "done");
  expect(withDone).toEqual([...Array(4).fill(["done", "open"]), ["done"]]);
});
