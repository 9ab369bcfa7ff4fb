import { expect, onTestFinished, test, vi } from "vitest";
import { clock, participantClock } from "../../node/clock.js";

test.each(["next", "defer"])("an action that throws is uncaught, and the others of its %s run", async (method) => {
  const uncaught = new Promise((resolve) => process.setUncaughtExceptionCaptureCallback(resolve));
  onTestFinished(() => process.setUncaughtExceptionCaptureCallback(null));
  const after = vi.fn();
  clock[method](() => {
    throw new Error("broken");
  });
  clock[method](after);
  expect([(await uncaught).message, after.mock.calls.length]).toEqual(["broken", 1]);
});

test("a few links write in the next turn, and many at the end of this tick, each once", async () => {
  for (const [count, order] of [
    [15, ["tick", ...Array(15).fill("write")]],
    [40, [...Array(40).fill("write"), "tick"]],
  ]) {
    const seen = [];
    for (let link = 0; link < count; link++) participantClock.soon(() => seen.push("write"));
    clock.defer(() => seen.push("tick"));
    await new Promise((resolve) => clock.next(resolve));
    expect(seen).toEqual(order);
  }
});

test("ticks and turns go on, in their order, under fake timers", async () => {
  // Jest and Sinon also replace `nextTick`, which Vitest refuses to do in a child process.
  const nextTick = vi.spyOn(process, "nextTick").mockImplementation(() => {});
  vi.useFakeTimers();
  const order = [];
  clock.defer(() => order.push("tick"));
  const turn = new Promise((resolve) => clock.next(() => resolve(order.push("turn"))));
  await Promise.resolve();
  nextTick.mockRestore();
  await turn;
  vi.useRealTimers();
  expect(order).toEqual(["tick", "turn"]);
});
