// The keeper's work for one run or call must not grow with the hosts, callers and runs around it. These count that work.
import { tool, toolkit } from "toolroom";
import { expect, onTestFinished, test, vi } from "vitest";
import { DEFAULT_SERVER_LIMITS } from "../../protocol/values/limits.js";
import { RunAttempts } from "../../src/runs/attempts.js";
import { MemoryStore } from "../../src/runs/memory-store.js";
import { HostIndex } from "../../src/runs/placement.js";
import { Line, PoolLines } from "../../src/runs/pool-lines.js";
import { latch, openRoom } from "../support/room.js";
import { until } from "../support/server.js";

const upTo = (count) => Array.from({ length: count }, (_, n) => n);

function calls(type, method) {
  const spy = vi.spyOn(type.prototype, method);
  onTestFinished(() => spy.mockRestore());
  return spy.mock.calls;
}

async function hosts(count, run, options = {}) {
  const place = openRoom();
  const kit = toolkit({ name: "k", tools: { t: tool({ run }) } });
  const members = await Promise.all(upTo(count).map((n) => place.connect({ name: `host ${n}` })));
  await Promise.all(members.map((member) => member.host(kit, options)));
  return { place, members, room: await place.connect({ name: "caller" }) };
}

test("a queued run is not looked at by every member of a busy pool", async () => {
  const [busy, ended] = [[], latch()];
  const work = () => Promise.race([ended, new Promise((resolve) => busy.push(resolve))]);
  const { room } = await hosts(30, work, { pool: true, concurrency: 1 });
  const [placed, read] = [calls(HostIndex, "hostsFor"), calls(RunAttempts, "assign")];
  const runs = [];
  for (const n of upTo(150)) runs.push(await room.start("k.t", { n }));
  for (const done of upTo(120)) {
    await vi.waitFor(() => expect(busy.length).toBe(30 + done), { interval: 1, timeout: 20_000 });
    busy[done]();
  }
  ended.open();
  await Promise.all(runs.map((run) => run.result()));
  expect(placed.length).toBeLessThan(5 * runs.length);
  expect(read.length).toBeLessThan(3 * runs.length);
});

test("a host that leaves makes no other read its queues, if no run waited for it", async () => {
  const { room, members } = await hosts(30, () => 1);
  await room.start("k.t", {}, { to: { name: "switched off" }, wait: true });
  const reads = calls(MemoryStore, "queued");
  for (const member of members) await member.close();
  await until(() => expect(room.toolkits()).toEqual([]));
  expect(reads.length).toBeLessThan(3 * members.length);
});

test("the oldest ticket of many callers is found without a look at every line", () => {
  const looks = vi.spyOn(Line.prototype, "reaches").mockReturnValue(true);
  onTestFinished(() => looks.mockRestore());
  const [lines, served] = [new PoolLines(), []];
  // Each caller's tickets come out of order, and the youngest first.
  for (const since of upTo(3000).reverse())
    lines.lineFor({ slot: since % 1000 }, { name: "k.t", user: "" }).add(since, () => served.push(since));
  for (let ticket = lines.oldestFor({}, "k"); ticket; ticket = lines.oldestFor({}, "k")) ticket.line.answer(ticket, {});
  expect([served, looks.mock.calls.length, lines.has("k")]).toEqual([upTo(3000), 3000, false]);
});

test("reading a queue in memory looks at no run that has left it", async () => {
  const store = new MemoryStore(DEFAULT_SERVER_LIMITS);
  const run = (order, fields) => ({ id: `${order}`, order, owner: "ann", bytes: 0, ...fields });
  let looks = 0;
  for (const order of upTo(100)) {
    await store.write("a", { run: run(order, { state: "queued", queue: "k " }) });
    const ended = new Proxy(run(order, { state: "done" }), { get: (run, field) => ++looks && run[field] });
    if (order > 0) await store.write("a", { run: ended });
  }
  looks = 0;
  expect([await store.queued("a", ["k "], -1, 10), looks]).toMatchObject([[{ id: "0" }], 0]);
});
