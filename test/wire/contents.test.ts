import { describe, expect, test } from "vitest";
import { RawCall, record, STREAMS_INPUT, TAKES_STREAM } from "../support/raw-peer.js";
import { collect, RAW_KIT, stage } from "./stage.js";

const part = (offset, length, name = "a") => record("file", Buffer.alloc(length), { name, offset, size: 10 });
const declaring = (size) => {
  const bytes = record("binary");
  bytes.writeUInt32BE(size, 3);
  return bytes;
};

describe.each([
  ["a file with fewer bytes than it declared", [part(0, 4), part(4, 4)], /8 of its 10 bytes/],
  ["a file with more bytes than it declared", [part(0, 6), part(6, 6)], /more than the 10 bytes/],
  ["a file with a hole", [part(0, 4), part(6, 4)], /offset 6/],
  ["a file that another one interrupts", [part(0, 4), part(0, 10, "b")], /4 of its 10 bytes/],
  ["a file without a name", [record("file", "x", {})], /malformed/],
  ["a record that is cut short", [declaring(5)], /cut short/],
  ["half a record's header", [Buffer.alloc(3)], /cut short/],
  ["an unknown kind", [record(7, "1")], /malformed/],
  ["JSON that is none", [record("json", "{")], /not JSON/],
  ["JSON that is too deep", [record("json", "[".repeat(5000) + "]".repeat(5000))], /maxDepth/, "too_large"],
  ["a record that declares 4 GiB", [declaring(0xffff_ffff)], /maxContentBytes/, "too_large"],
])("%s is an error, never a clean end", (_, records, message, code?) => {
  const error = (side) => ({ code: code ?? `invalid_${side}`, message: expect.stringMatching(message) });

  test("at a host", async () => {
    const { caller, unharmed } = await stage();
    const peer = await caller();
    const call = RawCall.open(peer, peer.slot, 1, "kit.echo", STREAMS_INPUT | TAKES_STREAM);
    await call.write(Buffer.concat(records)).end().readAll();
    expect(call.closing.envelope).toMatchObject(error("input"));
    await unharmed();
  });

  test("at a caller", async () => {
    const { raw, bystander, unharmed } = await stage();
    const peer = await raw({ toolkits: [RAW_KIT] });
    const result = collect(bystander.stream("raw.many", {})).catch((thrown) => thrown);
    (await RawCall.accept(peer)).write(Buffer.concat(records)).end();
    expect(await result).toMatchObject(error("output"));
    await unharmed();
  });
});

test.each([
  ["no content", []],
  ["two contents", [record("empty"), record("empty")]],
  ["a part of a file", [part(0, 4)]],
])("a single result of %s is invalid_output", async (_, records) => {
  const { raw, bystander } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const result = bystander.call("raw.one", {}).catch((error) => error);
  (await RawCall.accept(peer)).write(Buffer.concat(records)).end();
  expect(await result).toMatchObject({ code: "invalid_output" });
});
