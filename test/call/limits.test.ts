import { content, stream, tool } from "toolroom";
import { expect, test } from "vitest";
import { add, collect, failure, from, held, openRoom, pair } from "../support/room.js";

const echo = tool({ input: content(), run: (value) => value });
const nest = (levels) => JSON.parse("[".repeat(levels) + "]".repeat(levels));

test("10,000 calls at once each get their own answer", async () => {
  const { room } = await pair({ add });
  const numbers = Array.from({ length: 10_000 }, (_, i) => i);
  expect(await Promise.all(numbers.map((a) => room.call("k.add", { a, b: 0 })))).toEqual(numbers);
});

test.each(["caller", "host"])("the %s's maxContentBytes is exact and named, both ways", async (side) => {
  const tools = { echo, grow: tool({ input: content(), run: (text) => `${text}a` }) };
  const { room } = await pair(tools, { [side]: { limits: { maxContentBytes: 1000 } } });
  const most = "é".repeat(500);
  const sent = await failure(room.call("k.echo", `${most}a`), "too_large");
  const returned = await failure(room.call("k.grow", most), "too_large");
  expect([sent.started, returned.started]).toEqual(["no", "yes"]);
  for (const { message } of [sent, returned]) expect(message).toMatch(/1,001 bytes.*maxContentBytes \(1,000 bytes\)/);
  await failure(room.call("k.echo", new Blob([most, most])), "too_large");
  expect(await room.call("k.echo", most)).toBe(most);
});

test("maxContentBytes holds each item of a stream, not their sum", async () => {
  const limits = { maxContentBytes: 10 };
  const { room } = await pair(
    { t: tool({ input: stream(), run: async (all) => (await collect(all)).length }) },
    { host: { limits } },
  );
  expect(await room.call("k.t", from(Array(100).fill("0123456789")))).toBe(100);
  await failure(room.call("k.t", from(["a", "0123456789a"])), "too_large");
});

test.each(["caller", "host"])("the %s's maxDepth is exact and named", async (side) => {
  const { room } = await pair({ echo }, { [side]: { limits: { maxDepth: 5 } } });
  expect(await room.call("k.echo", nest(5))).toEqual(nest(5));
  expect((await failure(room.call("k.echo", nest(6)), "too_large")).message).toContain("maxDepth (5)");
  await failure(room.call("k.echo", nest(100_000)), "too_large");
});

test("calls past maxOpenCalls wait, and those past maxQueuedCalls are refused", async () => {
  const slow = held();
  const { room } = await pair({ t: slow.tool }, { caller: { limits: { maxOpenCalls: 2, maxQueuedCalls: 3 } } });
  const admitted = Array.from({ length: 5 }, () => room.call("k.t"));
  const error = await failure(room.call("k.t"), "overloaded");
  expect(error).toMatchObject({ retryable: true, message: expect.stringContaining("maxQueuedCalls (3)") });
  slow.release.open(1);
  expect(await Promise.all(admitted)).toEqual([1, 1, 1, 1, 1]);
});

test("a host refuses calls past maxHeldCalls", async () => {
  const slow = held();
  const { room } = await pair({ t: slow.tool }, { host: { limits: { maxHeldCalls: 1 } } });
  const first = room.call("k.t");
  const error = await failure(room.call("k.t"), "overloaded");
  expect(error).toMatchObject({ retryable: true, message: expect.stringContaining("maxHeldCalls (1)") });
  slow.release.open(1);
  expect(await first).toBe(1);
});

test("a caller that awaits each call never meets maxHeldCalls", async () => {
  const { room } = await pair({ add }, { host: { limits: { maxHeldCalls: 1 } } });
  for (let a = 0; a < 20; a++) expect(await room.call("k.add", { a, b: 0 })).toBe(a);
});

test("unsent input past maxBufferedBytes is refused, and one larger content still passes", async () => {
  const { room } = await pair({ echo }, { caller: { limits: { maxBufferedBytes: 1 << 20 } } });
  const text = "x".repeat(2 << 20);
  const first = room.call("k.echo", text);
  expect((await failure(room.call("k.echo", text), "overloaded")).message).toContain("maxBufferedBytes (1 MiB)");
  expect((await first) === text).toBe(true);
});

test.each([
  [{ maxContentSize: 1 }, /No limit is named maxContentSize.*maxContentBytes/],
  [{ maxDepth: 0 }, /maxDepth must be a number of at least 1/],
  [{ maxContentBytes: "1mb" }, /maxContentBytes must be a number/],
])("the limits %j are refused", async (limits, message) => {
  await expect(openRoom().connect({ limits })).rejects.toThrow(message);
});
