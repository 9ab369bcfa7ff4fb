import { binary, content, json, tool, toolkit } from "toolroom";
import { expect, test } from "vitest";
import { failure, held, openRoom, pair } from "../support/room.js";
import { breakableStore, counter, inState } from "../support/runs.js";
import { enter, startServer, until } from "../support/server.js";

test("starting a key again gives the same run, other input is refused, and a call gets the run's result", async () => {
  const count = counter({ params: { type: "object" } });
  const { place, room } = await pair({ t: count.tool });
  const starts = [room.start("k.t", { a: 1, b: 2 }, { key: "x" }), room.start("k.t", { b: 2, a: 1 }, { key: "x" })];
  const [run, twin] = await Promise.all(starts);
  expect(twin.id).toBe(run.id);
  place.restart();
  await failure(room.start("k.t", { a: 2 }, { key: "x" }), "invalid_input");
  await failure(room.start("k.t", { a: 1, b: 2 }, { key: "x", params: { p: 1 } }), "invalid_input");
  await failure(room.call("k.t", { a: 2 }, { key: "x" }), "invalid_input");
  expect([await room.call("k.t", { a: 1, b: 2 }, { key: "x" }), count.runs]).toEqual([1, 1]);
  const other = await place.connect({ name: "bob" });
  expect(await (await other.start("k.t", { a: 1, b: 2 }, { key: "x" })).result()).toBe(2);
});

test.each([
  ["nothing", undefined],
  ["an object", { b: [1, { d: 1, c: 2 }], a: new Date(0) }],
  ["null", null],
  ["a JSON string", json("a")],
  ["text", "a \ud800"],
  ["bytes", binary(new Uint8Array(300_000), { rate: 1 })],
])(
  "a key that a call with %s took gives one run with that call's outcome, and refuses other input",
  async (_, input) => {
    const count = counter({ input: content(), params: { type: "object" } });
    const { room, host } = await pair({ t: count.tool });
    const options = { key: "x", params: { p: 1 } };
    await room.call("k.t", input, options);
    await failure(room.start("k.t", "other", options), "invalid_input");
    const run = await room.start("k.t", input, options);
    expect(await run.result()).toBe(1);
    await host.close();
    expect([(await room.start("k.t", input, options)).id, count.runs]).toEqual([run.id, 1]);
  },
);

test("a run joins the call that is running under its key, and keeps it going when that caller leaves", async () => {
  const job = held();
  const { place, room } = await pair({ t: job.tool });
  const tab = await place.connect({ name: "caller" });
  const call = tab.call("k.t", {}, { key: "x" }).catch(() => {});
  await job.started;
  const run = await room.start("k.t", {}, { key: "x" });
  await inState(run, "running");
  await Promise.all([tab.close({ drain: 0 }), call]);
  job.release.open("made");
  expect(await run.result()).toBe("made");
});

test("cancelling a run that has joined a call aborts the tool, once that call's caller has gone", async () => {
  const job = held();
  const { place, room } = await pair({ t: job.tool });
  const tab = await place.connect({ name: "caller" });
  const call = tab.call("k.t", {}, { key: "x" }).catch(() => {});
  await job.started;
  const run = await room.start("k.t", {}, { key: "x" });
  await inState(run, "running");
  await Promise.all([tab.close({ drain: 0 }), call]);
  await run.cancel();
  expect((await job.ended).code).toBe("cancelled");
});

test("a call's key holds when its pool changes, and is lost, not run again, when its host has gone", async () => {
  const count = counter();
  const { place, room, host, kit } = await pair({ t: count.tool }, { hosting: { pool: true } });
  await room.call("k.t", {}, { key: "x" });
  const second = await place.connect();
  await second.host(kit, { pool: true });
  expect(await room.call("k.t", {}, { key: "x", to: second.self })).toBe(1);
  await host.close();
  expect(await failure(room.call("k.t", {}, { key: "x" }), "lost")).toMatchObject({ started: "maybe" });
  await failure(room.start("k.t", {}, { key: "x" }), "lost");
  expect(count.runs).toBe(1);
});

test.each([
  ["two machines", ["m1", "m2"]],
  ["two tabs of one name", ["tab", "tab"]],
])("one key that is sent to %s runs on both, once on each", async (_, names) => {
  const place = openRoom();
  const count = counter();
  const hosts = await Promise.all(names.map((name) => place.connect({ name })));
  for (const host of hosts) await host.host(toolkit({ name: "k", tools: { t: count.tool } }));
  const room = await place.connect({ name: "ann" });
  const results = [];
  for (const { self: to } of [...hosts, ...hosts])
    results.push(await (await room.start("k.t", {}, { key: "x", to })).result());
  for (const { self: to } of hosts) results.push(await room.call("k.t", {}, { key: "x", to }));
  expect(results).toEqual([1, 2, 1, 2, 1, 2]);
});

test("the key of a run that never started is free again", async () => {
  let allowed = false;
  const { room } = await pair({ t: counter({ approval: true }).tool }, { hosting: { approve: () => allowed } });
  await failure((await room.start("k.t", {}, { key: "x" })).result(), "denied");
  await failure(room.call("k.t", {}, { key: "x" }), "denied");
  allowed = true;
  expect(await (await room.start("k.t", {}, { key: "x" })).result()).toBe(1);
});

test("a key that was started for a pool's absent member is the same key once that member is there", async () => {
  const [place, count] = [openRoom(), counter()];
  const [room, member] = [await place.connect({ name: "ann" }), await place.connect({ name: "member" })];
  const options = { key: "x", to: { name: "member" } };
  const run = await room.start("k.t", {}, { ...options, wait: true });
  await member.host(toolkit({ name: "k", tools: { t: count.tool } }), { pool: true });
  expect((await room.start("k.t", {}, options)).id).toBe(run.id);
  expect((await room.start("k.t", {}, { key: "x" })).id).toBe(run.id);
  expect([await room.call("k.t", {}, options), await room.call("k.t", {}, { key: "x" }), count.runs]).toEqual([
    1, 1, 1,
  ]);
});

test("a key that was started for two absent machines runs once on each, and is found again when they are there", async () => {
  const [place, count] = [openRoom(), counter()];
  const room = await place.connect({ name: "ann" });
  const start = (name) => room.start("k.t", {}, { key: "x", to: { name }, wait: true });
  const startAll = async () => (await Promise.all(["m1", "m2", "m1", "m2"].map(start))).map(({ id }) => id);
  const ids = await startAll();
  expect([new Set(ids).size, ids.slice(2)]).toEqual([2, ids.slice(0, 2)]);
  for (const [index, name] of ["m1", "m2"].entries()) {
    await (await place.connect({ name })).host(toolkit({ name: "k", tools: { t: count.tool } }));
    expect(await room.run(ids[index]).result()).toBe(index + 1);
    expect(await room.call("k.t", {}, { key: "x", to: { name } })).toBe(index + 1);
  }
  expect([await startAll(), count.runs]).toEqual([ids, 2]);
});

test("a cancelled run's key is kept for its host's keys.ttl, though that host never reports its end", async () => {
  const [store, job, ttl] = [breakableStore(), held(), 3_600_000];
  const { room } = await pair({ t: job.tool }, { hosting: { keys: { ttl } } });
  const run = await room.start("k.t", {}, { key: "x", keep: 0 });
  await job.started;
  const changes = [];
  store.onWrite = (change) => changes.push(change);
  await run.cancel();
  expect(changes[0].key.expiresAt - changes[0].run.endedAt).toBe(ttl);
});

test("a key outlasts a run that is not kept, as lost, and is free after its ttl", async () => {
  const [long, short] = [
    await pair({ t: counter().tool }),
    await pair({ t: counter().tool }, { hosting: { keys: { ttl: 1 } } }),
  ];
  const run = await long.room.start("k.t", {}, { key: "x", keep: 0 });
  await until(() => failure(run.status(), "not_found"));
  await failure(long.room.start("k.t", {}, { key: "x" }), "lost");
  expect(await short.room.call("k.t", {}, { key: "x", background: true })).toBe(1);
  await until(async () => expect(await short.room.call("k.t", {}, { key: "x", background: true })).toBe(2));
});

test("an outcome in a user's keys.store answers a run and a call at a server that has never seen the key", async () => {
  const [saved, count] = [new Map(), counter()];
  const hosting = { keys: { store: { get: (key) => saved.get(key), set: (key, text) => void saved.set(key, text) } } };
  const before = await pair({ t: count.tool }, { hosting });
  for (const key of ["x", "y"]) await before.room.call("k.t", { a: 1 }, { key });
  expect(JSON.parse(saved.get('toolroom:key:["caller",null,"k.t","x"]'))).toMatchObject({ v: 1, text: "1" });
  const { room } = await pair({ t: count.tool }, { hosting });
  expect(await (await room.start("k.t", { a: 1 }, { key: "x" })).result()).toBe(1);
  expect([await room.call("k.t", { a: 1 }, { key: "y" }), count.runs]).toEqual([2, 2]);
});

test("a host that replaces a dead one gives the outcome in their keys.store without waiting for it", async () => {
  const saved = new Map();
  const hosting = { keys: { store: { get: (key) => saved.get(key), set: (key, text) => void saved.set(key, text) } } };
  const { place, room, host, kit } = await pair({ t: counter().tool }, { hosting });
  await room.call("k.t", {}, { key: "x" });
  place.isolate(host);
  const next = await place.connect({ name: "host" });
  await next.host(kit, hosting);
  await room.waitFor("k", { to: next.self });
  expect(await room.call("k.t", {}, { key: "x", timeout: 5000 })).toBe(1);
});

test("without a key, those who have no name share their keys and runs, but not their personal toolkits", async () => {
  const { server } = await startServer({ secret: undefined });
  const [host, first, second] = await Promise.all([0, 1, 2].map(() => enter(server.roomUrl("demo"))));
  await host.host(toolkit({ name: "k", tools: { t: counter().tool } }));
  await first.waitFor("k");
  const run = await first.start("k.t", {}, { key: "x" });
  expect((await second.start("k.t", {}, { key: "x" })).id).toBe(run.id);
  expect(await second.call("k.t", {}, { key: "x" })).toBe(1);
  for (const tab of [first, second])
    await tab.host(toolkit({ name: "page", tools: { id: tool({ run: () => tab.self.id }) } }), { personal: true });
  expect(await (await second.start("page.id")).result()).toBe(second.self.id);
});
