// A peer that lies must not be able to make an honest participant look guilty to the server.
import { expect, test } from "vitest";
import { FROM_HOST, jsonRecord, ON_BEHALF, REPEAT, TAKES_STREAM } from "../support/raw-peer.js";
import { RAW_KIT, refusalOf, stage } from "./stage.js";

const streamed = { flags: TAKES_STREAM };
const ends = (offset) => (frame) => frame.type === "chunk" && frame.offset + frame.data.length >= offset;

test("a caller that confirms output which was made but not sent loses its call", async () => {
  const { caller, unharmed } = await stage();
  const peer = await caller();
  peer.open(1, "endless", { size: 100_000 }, streamed);
  await peer.next("chunk");
  peer.send({ type: "credit", slot: peer.slot, number: 1, received: 50_000, limit: 90_000 });
  expect(await peer.next(({ type }) => type === "close" || type === "detached")).toMatchObject({
    envelope: { code: "lost" },
  });
  await unharmed();
});

test("a host that confirms input which was made but not sent loses its call", async () => {
  const { raw, bystander, unharmed } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const result = bystander.call("raw.one", "x".repeat(100_000)).catch(({ code }) => code);
  const { slot, number } = await peer.next("chunk");
  peer.send({ type: "credit", flags: FROM_HOST, slot, number, received: 50_000, limit: 90_000 });
  expect((await peer.next(({ type }) => type === "cancel" || type === "detached")).type).toBe("cancel");
  expect(await result).toBe("lost");
  await unharmed();
});

test("a bad credit after the host's close gets no second close", async () => {
  const { caller, unharmed } = await stage();
  const peer = await caller();
  peer.open(1, "add", { a: 1, b: 1 });
  await peer.answer(1);
  peer.send({ type: "credit", slot: peer.slot, number: 1, received: 999 });
  await peer.request("sync");
  await unharmed();
  await peer.roundTrip();
});

test.each([0, 50_000])("a repeat at %i with less credit than before holds the host to the less", async (received) => {
  const { caller, unharmed } = await stage();
  const peer = await caller();
  peer.open(1, "endless", {}, { ...streamed, limit: 100_000 });
  await peer.next(ends(100_000));
  const back = await peer.again();
  back.open(1, "endless", {}, { flags: TAKES_STREAM | REPEAT, received, limit: 20_000 });
  await back.request("sync");
  await unharmed();
  back.send({ type: "credit", slot: back.slot, number: 1, received: 2 ** 40 });
  expect(await back.answer(1)).toMatchObject({ code: "lost" });
  await unharmed();
});

test("a host that answers a repeat with less credit than before holds the caller to the less", async () => {
  const { raw, bystander, unharmed } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const result = bystander.call("raw.one", "x".repeat(200_000));
  const { slot, number } = await peer.next("open");
  const route = { flags: FROM_HOST, slot, number };
  peer.send({ type: "credit", ...route, limit: 100_000 });
  await peer.next(ends(100_000));
  const back = await raw({ ...peer.greeting, epoch: 2, toolkits: [RAW_KIT] });
  await back.next("resumed");
  back.send({ type: "credit", ...route, limit: 20_000 });
  expect(await back.next(({ type }) => type === "chunk" || type === "detached")).toMatchObject({
    data: { length: 20_000 },
  });
  back.send({ type: "close", ...route, data: jsonRecord(1) });
  expect(await result).toBe(1);
  await unharmed();
});

test("a caller that opens a cancelled number again is dropped, not the host whose chunks were on their way", async () => {
  const { caller, unharmed } = await stage();
  const peer = await caller();
  const open = { type: "open", flags: TAKES_STREAM | 4, slot: peer.slot, number: 1, name: "kit.endless" };
  peer.send({ ...open, data: jsonRecord({}), limit: 2 ** 24 });
  await peer.next("chunk");
  peer.send({ type: "cancel", slot: peer.slot, number: 1 }, open);
  expect((await refusalOf(peer)).message).toMatch(/rise/);
  await unharmed();
});

test("an open that claims to come from a host cannot leave its behalf for the next call", async () => {
  const { caller, unharmed } = await stage();
  const peer = await caller();
  peer.open(1, "who", {}, { flags: FROM_HOST | ON_BEHALF, envelope: { forSubject: "ann" } });
  peer.open(2, "who", {});
  await expect(peer.answer(2)).rejects.toThrow(/Protocol error/);
  await unharmed();
});

test("a registration at the envelope's limit gives a description that clients can read", async () => {
  const { raw, bystander, unharmed } = await stage();
  const tools = [[...RAW_KIT.tools[0], ...Array(262_144 - 8).fill(0)]];
  const peer = await raw({ toolkits: [{ name: "raw", tools }] });
  const [[, hash]] = (await peer.find("raw")).toolkits;
  expect((await peer.request("describe", { hash })).tools[0].length).toBe(2);
  await bystander.waitFor("raw.one");
  await unharmed();
});
