import { describe, expect, test } from "vitest";
import { encodeFrame, FROM_HOST, jsonRecord, pack, RawCall } from "../support/raw-peer.js";
import { RAW_KIT, refusalOf, stage } from "./stage.js";

const hello = (fields) => encodeFrame({ type: "hello", envelope: { secret: "s".repeat(16), epoch: 1, ...fields } });
const sized = (size) => {
  const bytes = encodeFrame({ type: "sync" });
  bytes.writeUInt32BE(size, 12);
  return bytes;
};

const ALWAYS = [
  ["half a header", Buffer.alloc(9), /cut short/],
  ["a body that is not there", sized(1), /wrong length/],
  ["a size of 4 GiB", sized(0xffff_ffff), /wrong length/],
];

describe("a malformed frame closes its own connection with a reason", () => {
  test.each([
    ...ALWAYS,
    ["a request", encodeFrame({ type: "ready", number: 1 }), /must be hello/],
    ["a second hello", Buffer.concat([hello({}), hello({})]), /wait for welcome/],
    ["a short secret", hello({ secret: "s" }), /secret/],
    ["epoch 0", hello({ epoch: 0 }), /epoch/],
    ["an epoch that is NaN", hello({ epoch: Number.NaN }), /epoch/],
    ["an extension", hello({ when: new Date(0) }), /MessagePack/],
    ["attributes that are a list", hello({ attributes: "[]" }), /attributes/],
    ["too many bytes", hello({ token: "t".repeat(66_000) }), /maxHelloBytes/],
  ])("before hello: %s", async (_, bytes, reason) => {
    const { dial, unharmed } = await stage();
    const peer = await dial();
    peer.send(bytes);
    const refusal = await refusalOf(peer);
    expect(refusal.message).toMatch(reason);
    expect(refusal.retry ?? "never").toBe("never");
    await unharmed();
  });

  const open = { type: "open", slot: 1, number: 1, name: "kit.echo", flags: 24 };
  test.each([
    ...ALWAYS.map(([name, bytes, reason]) => [name, [bytes], reason]),
    ["a body one byte too long", [{ type: 200, body: Buffer.alloc(66_561) }], /wrong length/],
    ["a second ready", [{ type: "ready", number: 9 }], /twice/],
    ["a registration without tools", [{ type: "register", envelope: { name: "a" } }], /registration/],
    ["a short part of a registration", [{ type: "register", flags: 1, body: pack(RAW_KIT) }], /short/],
    ["an open that is cut short", [{ ...open, body: Buffer.alloc(14) }], /cut short/],
    ["an open without a tool", [{ ...open, name: "kit" }], /toolkit\.tool/],
    ["one number opened twice", [open, open], /twice|rise/],
    ["a credit that is cut short", [open, { ...open, type: "credit", body: Buffer.alloc(11) }], /cut short/],
    ["a chunk after close", [open, { ...open, type: "close" }, { ...open, type: "chunk" }], /out of order/],
  ])("after hello: %s", async (_, frames, reason) => {
    const { raw, unharmed } = await stage();
    const peer = await raw();
    peer.send(...frames);
    expect((await refusalOf(peer)).message).toMatch(reason);
    await unharmed();
  });

  test("a text message, another subprotocol, and a call before ready", async () => {
    const { dial, unharmed } = await stage();
    const [text, early] = [await dial(), await dial()];
    text.ws.send("hello");
    expect((await refusalOf(text)).message).toMatch(/binary/);
    expect(await refusalOf(await dial("toolroom.v2"))).toMatchObject({
      code: "denied",
      message: expect.stringMatching(/toolroom\.v1/),
    });
    await early.hello();
    early.send(open);
    expect((await refusalOf(early)).message).toMatch(/before ready/);
    await unharmed();
  });
});

test.each([5, 4])("a hello at epoch %i does not replace the connection of epoch 5", async (epoch) => {
  const { caller, dial } = await stage();
  const peer = await caller({ epoch: 5 });
  const late = await dial();
  late.send({ type: "hello", envelope: { ...peer.greeting, epoch } });
  expect(await refusalOf(late)).toMatchObject({ code: "unavailable", retry: "yes" });
  await peer.roundTrip();
});

test("a hello at a higher epoch keeps the id and closes the older connection", async () => {
  const peer = await (await stage()).caller();
  const back = await peer.again();
  await peer.closed;
  expect(back.self.id).toBe(peer.self.id);
  await back.roundTrip();
});

test("a link that answers no ping is dropped, and its caller is told", async () => {
  const { raw } = await stage();
  const silent = await raw({ window: 1200, toolkits: [RAW_KIT] });
  const peer = await raw();
  const { slot } = await peer.find("raw");
  RawCall.open(peer, slot, 1, "raw.one");
  silent.answersPings = false;
  expect(await peer.next("detached")).toMatchObject({ slot, flags: FROM_HOST });
  await silent.closed;
});

test("the server and a real host skip unknown types, flags and fields", async () => {
  const { caller, unharmed } = await stage();
  const later = { later: { list: [1, -1.5, null, Buffer.from("x")] } };
  const peer = await caller({ features: ["later"], ...later });
  const call = RawCall.open(peer, peer.slot, 1, "kit.who", 0, { meta: '{"m":1}', ...later });
  const route = { slot: peer.slot, number: 1 };
  for (const type of [0, 3, 15, 35, 63, 75, 255]) peer.send({ type, ...route, flags: 0xfe, body: Buffer.from("?") });
  peer.send({ type: "credit", ...route, flags: 0xfc, data: Buffer.from("more") });
  peer.send({ type: "chunk", ...route, flags: 0xfc });
  expect(await peer.request("register", { ...RAW_KIT, ...later })).toEqual({});
  const [result] = await call.write(jsonRecord({})).end().readAll();
  expect(JSON.parse(result.data)).toEqual({ caller: peer.self.id, meta: { m: 1 } });
  await unharmed();
});

test("a real caller skips unknown fields, content types and values", async () => {
  const { raw, bystander } = await stage();
  const spec = { types: ["json", "video"], stream: false, later: 1 };
  const tools = [["one", JSON.stringify({ input: spec, output: spec, later: 1 }), "later"]];
  const peer = await raw({ toolkits: [{ name: "raw", about: '{"later":1}', tools }] });
  const result = bystander.call("raw.one", {}).catch((error) => error);
  const call = await RawCall.accept(peer);
  peer.send({ type: "status", flags: 0xff, slot: call.slot, number: call.number, envelope: { later: 1 } });
  call.end({ code: "later", message: "New.", started: "partly", again: "later", later: 1 });
  expect(await result).toMatchObject({ code: "later", message: "New.", started: "maybe" });
});
