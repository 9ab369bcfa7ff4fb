// The calls that wait at their caller because `maxOpenCalls` are open, while the room's toolkits change.
import { tool, toolkit } from "toolroom";
import { expect, onTestFinished, test, vi } from "vitest";
import { OutgoingCall } from "../../src/call/outgoing-call.js";
import { RoomDirectory } from "../../src/room/room-directory.js";
import { failure, latch, pair } from "../support/room.js";

async function blocked() {
  const [gate, started] = [latch(), []];
  const work = tool({ run: ({ n }) => started.push(n) && gate.then(() => n) });
  const stage = await pair({ work, other: work }, { caller: { limits: { maxOpenCalls: 2 } } });
  const update = async (description, tools: object = { work, other: work }) => {
    await stage.hosted.update(toolkit({ name: "k", description, tools }));
    await stage.room.toolkitsOf(stage.host.self);
  };
  return { ...stage, gate, started, work, update };
}

const upTo = (count) => Array.from({ length: count }, (_, n) => n);

test.each([false, true])(
  "an update looks at no queued call, and they start in order (addressed: %s)",
  async (named) => {
    const { room, host, gate, started, update } = await blocked();
    const calls = upTo(2000).map((n) => room.call(n % 2 ? "k.work" : "k.other", { n }, named ? { to: host.self } : {}));
    const find = vi.spyOn(RoomDirectory.prototype, "find");
    onTestFinished(() => find.mockRestore());
    await update("second");
    const lookups = find.mock.calls.length;
    gate.open();
    expect(await Promise.all(calls)).toEqual(upTo(2000));
    // Two kinds of call, at the change, at the host's entry that `toolkitsOf` asks for, and at the description.
    expect(lookups).toBeLessThanOrEqual(6);
    expect(started).toEqual(upTo(2000));
  },
);

test.each([1, 2, 20])(
  "calls start in order when %i updates come at once while the queue moves and grows",
  async (count) => {
    const { room, gate, started, update } = await blocked();
    gate.open();
    const calls = [];
    const call = () => calls.push(room.call("k.work", { n: calls.length }));
    upTo(300).forEach(call);
    const stopCalling = room.on("toolkits", call);
    for (const version of upTo(5)) await Promise.all(upTo(count).map((n) => update(`${version}.${n}`)));
    stopCalling();
    expect(await Promise.all(calls)).toEqual(upTo(calls.length));
    expect(started).toEqual(upTo(calls.length));
  },
);

test("a queued call whose tool an update removes fails without waiting for its turn", async () => {
  const { room, gate, work, update } = await blocked();
  const kept = upTo(5).map((n) => room.call("k.work", { n }));
  const removed = failure(room.call("k.other", { n: 5 }), "not_found");
  await update("second", { work });
  await removed;
  gate.open();
  expect(await Promise.all(kept)).toEqual(upTo(5));
});

test("another host's leaving looks at no queued call", async () => {
  const { place, room, gate } = await blocked();
  const other = await place.connect();
  await other.host(toolkit({ name: "other", tools: { quick: tool({ run: () => 1 }) } }));
  await room.call("other.quick");
  const calls = upTo(2000).map((n) => room.call("k.work", { n }).catch(() => {}));
  const find = vi.spyOn(RoomDirectory.prototype, "find");
  onTestFinished(() => find.mockRestore());
  await other.close();
  await room.toolkitsOf(other.self);
  expect(find.mock.calls.length).toBeLessThan(10);
  await room.close();
  gate.open();
  await Promise.all(calls);
});

test("many queued calls are not all looked at for each deadline among them", async () => {
  const { room, gate } = await blocked();
  const calls = upTo(20_000).map((n) => room.call("k.work", { n }).catch(() => {}));
  const [{ expire }, rings] = [OutgoingCall.prototype, new Set()];
  OutgoingCall.prototype.expire = function (now) {
    rings.add(now);
    return expire.call(this, now);
  };
  onTestFinished(() => void Object.assign(OutgoingCall.prototype, { expire }));
  await Promise.all(upTo(200).map((n) => failure(room.call("k.work", { n }, { timeout: 100 + n }), "timeout")));
  // They are at least 40 ms apart, however slow the machine is.
  expect(rings.size).toBeLessThanOrEqual(8);
  await room.close();
  gate.open();
  await Promise.all(calls);
});
