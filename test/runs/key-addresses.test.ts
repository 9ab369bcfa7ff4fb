import { tool, toolkit } from "toolroom";
import { expect, onTestFinished, test, vi } from "vitest";
import { hash } from "../../node/system/hash.js";
import { MemoryStore } from "../../src/runs/memory-store.js";
import { failure, nextEvent, openRoom } from "../support/room.js";
import { breakableStore, counter } from "../support/runs.js";

const WAYS = {
  call: (room, options) => room.call("k.t", {}, options),
  background: (room, options) => room.call("k.t", {}, { ...options, background: true }),
  start: async (room, options) => (await room.start("k.t", {}, options)).result(),
};

const addressesOf = ({ id, name, subject }) => ({
  ...(name && { name: { name }, both: { name, subject } }),
  subject: { subject },
  id: { id },
  participant: { id, name, subject },
});

/** Every way to ask, with every one of these addresses. */
const asksAt = (addresses) =>
  Object.entries(addresses).flatMap(([address, to]) =>
    Object.entries(WAYS).map(([way, ask]) => ({
      label: `${way} to ${address}`,
      ask: (room, key) => ask(room, { key, to }),
    })),
  );

const pairsOf = (firsts, seconds) =>
  firsts.flatMap((first) => seconds.map((second) => [`${first.label}, then ${second.label}`, first.ask, second.ask]));

async function scene() {
  const [place, count] = [openRoom(), counter()];
  const room = await place.connect({ name: "ann" });
  const join = async (identity, hosting = {}, t = count.tool) => {
    const host = await place.connect(identity);
    await host.host(toolkit({ name: "k", tools: { t } }), hosting);
    await room.waitFor("k", { to: host.self });
    return host;
  };
  return { place, count, room, join };
}

const WORKER = { name: "w", subject: "svc" };

test.each([
  ["a name of its own", WORKER],
  ["its subject as its name", { name: "w" }],
  ["no name", { subject: "svc" }],
  ["another user's personal toolkit", { ...WORKER, grants: { host: ["k@self"] } }, { personal: true }],
])("a key runs once at a host with %s, however it is asked for and named", async (_, identity, hosting?) => {
  const { count, room, join } = await scene();
  const { self } = await join(identity, hosting);
  const asks = asksAt({ ...addressesOf(self), ...(!hosting && { nobody: undefined }) });
  for (const [key, first, second] of pairsOf(asks, asks)) {
    const next = count.runs + 1;
    expect([await first(room, key), await second(room, key)], key).toEqual([next, next]);
    const atOnce = await Promise.all([first, second].map((ask) => ask(room, `${key} at once`)));
    expect([...atOnce, count.runs], `${key} at once`).toEqual([next + 1, next + 1, next + 1]);
  }
});

test("a key runs on each of two hosts, though they share their subject or their name", async () => {
  for (const [other, ways] of [
    [{ name: "v", subject: "svc" }, ["name", "both", "id"]],
    [{ name: "w", subject: "other" }, ["subject", "both", "id"]],
    [WORKER, ["id", "participant"]],
  ]) {
    const { count, room, join } = await scene();
    const [here, there] = [await join(WORKER), await join(other)].map(({ self }) =>
      asksAt(Object.fromEntries(ways.map((way) => [way, addressesOf(self)[way]]))),
    );
    for (const [key, first, second] of pairsOf(here, there)) {
      const [one, two] = [count.runs + 1, count.runs + 2];
      const results = [];
      for (const ask of [first, second, here.at(-1).ask, there[0].ask]) results.push(await ask(room, key));
      expect(results, key).toEqual([one, two, one, two]);
    }
  }
});

test("a key that went to the only host of a subject still runs on a second one", async () => {
  const { room, join } = await scene();
  await join(WORKER);
  for (const [key, to] of [["x"], ["y", { subject: "svc" }]]) await WAYS.start(room, { key, to });
  await join({ name: "v", subject: "svc" });
  const to = { name: "v" };
  expect([await WAYS.start(room, { key: "x", to }), await WAYS.start(room, { key: "y", to })]).toEqual([3, 4]);
});

test("a key holds at a host's replacement under any of its addresses", async () => {
  const { count, room, join } = await scene();
  const first = await join(WORKER);
  const tos = Object.entries({ ...addressesOf(first.self), nobody: undefined });
  for (const [key, to] of tos) {
    await WAYS.call(room, { key: `call ${key}`, to });
    await WAYS.start(room, { key: `run ${key}`, to });
  }
  await first.close();
  const { self } = await join(WORKER);
  for (const { ask } of asksAt({ ...addressesOf(self), nobody: undefined })) {
    for (const [index, [key]] of tos.entries()) {
      await failure(ask(room, `call ${key}`), "lost");
      expect(await ask(room, `run ${key}`)).toBe(2 * index + 2);
    }
  }
  expect(count.runs).toBe(2 * tos.length);
});

test("a key is found though its host is replaced while the store is read", async () => {
  const { place, count, room, join } = await scene();
  const first = await join(WORKER);
  const away = nextEvent(room, "toolkits", () => room.toolkits()[0]?.away);
  place.isolate(first);
  await away;
  const run = await room.start("k.t", {}, { key: "x", to: { name: "w" } });
  const { keys } = MemoryStore.prototype;
  let replaced: Promise<unknown>;
  const slow = vi.spyOn(MemoryStore.prototype, "keys").mockImplementation(async function (...args) {
    replaced ??= join(WORKER);
    await replaced;
    return keys.apply(this, args);
  });
  onTestFinished(() => slow.mockRestore());
  const repeat = await room.start("k.t", {}, { key: "x", to: { subject: "svc" } });
  expect([repeat.id, await repeat.result(), count.runs]).toEqual([run.id, 1, 1]);
});

test("a run that is queued for its host's slot is found under the host's other addresses", async () => {
  const { room, join } = await scene();
  const busy = tool({ run: (_, { signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve)) });
  const { self } = await join(WORKER, { concurrency: 1 }, busy);
  await room.start("k.t");
  const starts = [undefined, ...Object.values(addressesOf(self))].map((to) => room.start("k.t", {}, { key: "x", to }));
  expect(new Set((await Promise.all(starts)).map(({ id }) => id)).size).toBe(1);
});

test("of two runs that wait for one absent host under one key, only the first runs", async () => {
  const { count, room, join } = await scene();
  const start = (to) => room.start("k.t", {}, { key: "x", to, wait: true });
  const [first, second] = [await start({ name: "w" }), await start({ subject: "svc" })];
  const refused = failure(second.result(), "lost");
  await join(WORKER);
  expect([await first.result(), (await refused).message]).toEqual([1, expect.stringContaining("Start it again")]);
  expect([(await start({ subject: "svc" })).id, count.runs]).toEqual([first.id, 1]);
});

test("a run that waited for its host does not repeat a call that had its key there", async () => {
  const { count, room, join } = await scene();
  const saved = new Map();
  const hosting = { keys: { store: { get: (key) => saved.get(key), set: (key, text) => void saved.set(key, text) } } };
  const host = await join(WORKER, hosting);
  for (const key of ["kept", "gone"]) await WAYS.call(room, { key, to: { name: "w" } });
  saved.delete('toolroom:key:["ann",null,"k.t","gone"]');
  await host.close();
  const start = (key) => room.start("k.t", {}, { key, to: { subject: "svc" }, wait: true });
  const [kept, gone] = [await start("kept"), await start("gone")];
  await join(WORKER, hosting);
  await failure(gone.result(), "lost");
  expect([await kept.result(), count.runs]).toEqual([1, 2]);
});

test("the hashes of stored keys stay as they are, and a key that notes no host is found", async () => {
  const store = breakableStore();
  const { count, room, join } = await scene();
  const { self } = await join(WORKER);
  const hashes = new Set();
  store.onWrite = ({ key }) => key && hashes.add(key.hash) && delete key.host;
  const stored = [
    [undefined, null],
    [{ name: "w" }, ["w"]],
    [{ subject: "svc" }, ["svc"]],
    [{ id: self.id }, ["svc", "w"]],
  ];
  for (const [index, [to, address]] of stored.entries()) {
    const key = String(index);
    for (const each of [to, to, self]) expect(await WAYS.start(room, { key, to: each })).toBe(index + 1);
    expect([...hashes].at(-1)).toBe(hash(JSON.stringify(["ann", null, "k.t", key, address, null])));
  }
  expect(count.runs).toBe(stored.length);
});
