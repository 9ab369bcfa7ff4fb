import { expect, test } from "vitest";
import { add, failure, held, pair } from "../support/room.js";

test("one subject leaves the last sixteenth of maxHeldCalls to the others, however often it joins", async () => {
  const slow = held();
  const { place, room } = await pair({ add, t: slow.tool }, { host: { limits: { maxHeldCalls: 32 } } });
  const [first, second] = [await place.connect({ name: "greedy" }), await place.connect({ name: "greedy" })];
  const calls = Array.from({ length: 30 }, () => first.call("k.t"));
  await slow.started;
  const error = await failure(second.call("k.add", { a: 1, b: 2 }), "overloaded");
  expect(error).toMatchObject({ retryable: true, message: expect.stringContaining("maxHeldCalls (32)") });
  expect(await room.call("k.add", { a: 1, b: 2 })).toBe(3);

  slow.release.open("done");
  expect(await Promise.all(calls)).toEqual(calls.map(() => "done"));
  // The host holds the other caller's answered call until its `done`, which is in no hurry.
  await expect.poll(() => Promise.all(calls.map(() => first.call("k.t")))).toEqual(calls.map(() => "done"));
});
