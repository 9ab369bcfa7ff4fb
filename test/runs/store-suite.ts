// The contract of src/runs/store.ts as tests, which every store must pass. They use the rooms "a", "b" and "a:b".
import { describe, expect, test } from "vitest";
import type { Position } from "../../protocol/wire/keeper-messages.js";
import type { Part, RunFilter, Store, StoredRun, StoreLimits } from "../../src/runs/store.js";
import { keyOf, LATER, LIMITS, pieceOf, queuedRun, runOf, SOON, START } from "./stored-values.js";

const orders = (runs: StoredRun[]) => runs.map(({ order }) => order);
const writeRuns = (store: Store, runs: StoredRun[], room = "a") =>
  Promise.all(runs.map((run) => store.write(room, { run })));
const texts = async (store: Store, part: Part, from: Position = START, bytes = 1e9, id = "r1", room = "a") =>
  (await store.pieces(room, id, part, from, bytes)).map(({ data }) => new TextDecoder().decode(data));
const refusal = (limit: string) => ({ code: "overloaded", message: expect.stringContaining(limit) });

/**
 * `openWith` gives an empty store, and closes it when the test ends. `reopen`, for a store that outlives its server,
 * gives what the next server would have in place of that store.
 */
export function storeSuite<S extends Store>(
  openWith: (limits: StoreLimits) => S | Promise<S>,
  reopen?: (store: S, limits: StoreLimits) => Promise<S>,
): void {
  const open = async (limits: Partial<StoreLimits> = {}) => openWith({ ...LIMITS, ...limits });

  describe("runs and keys", () => {
    test("an empty store has nothing", async () => {
      const store = await open();
      expect(await store.run("a", "r1")).toBeUndefined();
      expect(await store.key("a", "h")).toBeUndefined();
      expect(await texts(store, "output")).toEqual([]);
      expect(await store.list("a", { limit: 10 })).toEqual([]);
      expect(await store.queued("a", ["math "], 0, 10)).toEqual([]);
      expect(await store.overdue("a", LATER, 10)).toEqual([]);
      expect(await store.open("a")).toEqual({ active: [], queuedToolkits: [] });
      expect(await store.roomsOf("ann")).toEqual([]);
      await store.sweep(LATER);
      await store.write("a", { dropRun: "r1", dropKey: "h" });
      await store.write("a", {});
    });

    test("every field comes back as it was written", async () => {
      const store = await open();
      const run = runOf(Number.MAX_SAFE_INTEGER, {
        key: "",
        expiresAt: LATER + 0.5,
        placement: { userId: "p", granted: [], within: [], named: false },
        progress: { done: 0.1 + 0.2, message: '"\\\n\0 é 😀 \ud800' },
      });
      const key = keyOf("h", { holder: "p1", nonce: "n" });
      await store.write("a", { run, key });
      expect(await store.run("a", run.id)).toEqual(run);
      expect(await store.list("a", { limit: 1, key: "" })).toEqual([run]);
      expect(await store.key("a", "h")).toEqual(key);
      expect([await store.keys("a", ["other", "h"]), await store.keys("b", ["h"])]).toEqual([[key], []]);
    });

    test("a write replaces, and a drop removes a run with its pieces", async () => {
      const store = await open();
      await store.write("a", {
        run: queuedRun(1),
        key: keyOf("h", { nonce: "n" }),
        pieces: [pieceOf("input", 0, "in")],
      });
      await store.write("a", { run: runOf(1), key: keyOf("h") });
      expect(await store.list("a", { limit: 10 })).toEqual([runOf(1)]);
      expect(await store.key("a", "h")).toEqual(keyOf("h"));
      expect(await texts(store, "input")).toEqual(["in"]);
      await store.write("a", { dropRun: "r1", dropKey: "h" });
      expect([await store.run("a", "r1"), await store.key("a", "h")]).toEqual([undefined, undefined]);
      expect(await store.list("a", { limit: 10 })).toEqual([]);
      await store.write("a", { run: runOf(1) });
      expect(await texts(store, "input")).toEqual([]);
    });

    test("one change can put a new run and key in place of old ones with the same names", async () => {
      const store = await open();
      await store.write("a", { run: runOf(1), key: keyOf("h"), pieces: [pieceOf("output", 0, "old")] });
      const [run, key] = [runOf(2, { id: "r1" }), keyOf("h", { run: "r1" })];
      await store.write("a", { dropRun: "r1", dropKey: "h", run, key });
      expect(await store.list("a", { limit: 10 })).toEqual([run]);
      expect(await store.key("a", "h")).toEqual(key);
      expect(await texts(store, "output")).toEqual([]);
    });

    test("a run that is replaced can get another order and owner, and keeps its pieces", async () => {
      const store = await open();
      await store.write("a", { run: runOf(1, { state: "uploading" }), pieces: [pieceOf("input", 0, "in")] });
      await store.write("a", { run: queuedRun(2) });
      await store.write("a", { run: queuedRun(3, { id: "r1", owner: "bob", user: "bob" }) });
      expect(orders(await store.queued("a", ["math "], 0, 10))).toEqual([2, 3]);
      expect(orders(await store.list("a", { subject: "ann", limit: 10 }))).toEqual([2]);
      expect(await texts(store, "input")).toEqual(["in"]);
    });

    test("writes take effect in the order of their calls", async () => {
      const store = await open();
      const writes = Array.from({ length: 200 }, (_, i) =>
        store.write("a", { run: runOf(1, { attempts: i }), pieces: [pieceOf("output", i, `${i}`)] }),
      );
      await Promise.all([...writes, store.write("a", { key: keyOf("h") }), store.write("a", { dropKey: "h" })]);
      expect((await store.run("a", "r1"))?.attempts).toBe(199);
      expect(await texts(store, "output")).toEqual(writes.map((_, i) => `${i}`));
      expect(await store.key("a", "h")).toBeUndefined();
    });

    test("rooms share nothing", async () => {
      const store = await open();
      const run = queuedRun(1, { id: "b:c", active: true });
      await store.write("a", { run, key: keyOf("b:c"), pieces: [pieceOf("output", 0, "a")] });
      for (const [room, id] of [
        ["b", "b:c"],
        ["a:b", "c"],
      ] as const) {
        expect([await store.run(room, id), await store.key(room, id)]).toEqual([undefined, undefined]);
        expect(await texts(store, "output", START, 10, id, room)).toEqual([]);
        expect(await store.list(room, { limit: 10 })).toEqual([]);
        expect(await store.queued(room, ["math "], 0, 10)).toEqual([]);
        expect(await store.overdue(room, LATER, 10)).toEqual([]);
        expect(await store.open(room)).toEqual({ active: [], queuedToolkits: [] });
        await store.write(room, { dropRun: id, dropKey: id });
      }
      expect(await store.run("a", "b:c")).toEqual(run);
    });

    test("names that differ only in odd characters stay apart", async () => {
      const store = await open();
      const names = [
        "x",
        "X",
        "x\0",
        "x\0y",
        "x\ud800",
        "x\ud801",
        "x\ufffd",
        "x ",
        "1",
        "1.0",
        "%",
        '"x"',
        "x\\u0000",
      ];
      const runs = names.map((name, i) =>
        queuedRun(i + 1, { id: name, key: name, owner: name, user: name, name, queue: `math ${name}` }),
      );
      await Promise.all(runs.map((run) => store.write("a", { run, key: keyOf(run.id, { owner: run.id }) })));
      for (const run of runs) {
        expect(await store.run("a", run.id)).toEqual(run);
        expect((await store.key("a", run.id))?.hash).toBe(run.id);
        for (const field of ["key", "subject", "name"])
          expect(await store.list("a", { [field]: run.id, limit: 20 })).toEqual([run]);
        expect(await store.queued("a", [`math ${run.id}`], 0, 20)).toEqual([run]);
      }
    });
  });

  describe("pieces", () => {
    const output = [
      pieceOf("output", 0, "aaa", 0, 3),
      pieceOf("output", 3, "bb", 0, 0),
      pieceOf("output", 3, "cc", 2, 0),
      pieceOf("output", 3, "d", 4, 1),
      pieceOf("output", 4, "ee", 0, 6),
      pieceOf("output", 10, "f"),
    ];
    const withOutput = async () => {
      const store = await open();
      await store.write("a", { run: runOf(1), pieces: [pieceOf("input", 7, "in"), ...output.slice(0, 2)] });
      await store.write("a", { run: runOf(1), pieces: output.slice(2) });
      return store;
    };

    test("they come back whole and in order, with any bytes", async () => {
      const store = await withOutput();
      const plain = ({ item, offset, count, data }) => [item, offset, count, [...data]];
      expect((await store.pieces("a", "r1", "output", START, 100)).map(plain)).toEqual(output.map(plain));
      const slab = Uint8Array.from({ length: 300_000 }, (_, i) => i % 256);
      const pieces = [slab.subarray(5, 5), slab.subarray(7, 200_007)].map((data, item) => ({
        ...pieceOf("output", item, ""),
        data,
      }));
      await store.write("a", { run: runOf(2), pieces });
      const expected = pieces.map(({ data }) => Buffer.from(data).toString("hex"));
      slab.fill(0);
      const read = await store.pieces("a", "r2", "output", START, 1e9);
      expect(read.map(({ data }) => Buffer.from(data).toString("hex"))).toEqual(expected);
      expect(read.every(({ data }) => data instanceof Uint8Array)).toBe(true);
    });

    test("a read begins with the last piece that begins at or before its position", async () => {
      const store = await withOutput();
      const first = async (item: number, offset: number) => (await texts(store, "output", { item, offset }))[0];
      expect([await first(2, 0), await first(3, 0), await first(3, 1)]).toEqual(["aaa", "bb", "bb"]);
      expect([await first(3, 2), await first(3, 99), await first(9, 0)]).toEqual(["cc", "d", "ee"]);
      expect(await texts(store, "output", { item: 99, offset: 0 })).toEqual(["f"]);
    });

    test("a read stops after the piece with which it reaches its bytes", async () => {
      const store = await withOutput();
      expect(await texts(store, "output", START, 1)).toEqual(["aaa"]);
      expect(await texts(store, "output", START, 5)).toEqual(["aaa", "bb"]);
      expect(await texts(store, "output", START, 6)).toEqual(["aaa", "bb", "cc"]);
      const many = Array.from({ length: 700 }, (_, i) => pieceOf("output", i, "x"));
      await store.write("a", { run: runOf(2), pieces: many });
      expect(await texts(store, "output", { item: 20, offset: 0 }, 650, "r2")).toHaveLength(650);
    });

    test("a request and a checkpoint replace the one before", async () => {
      const store = await open();
      for (const text of ["one", "two"])
        await store.write("a", {
          run: runOf(1),
          pieces: [pieceOf("request", 0, text), pieceOf("checkpoint", 0, `${text}!`)],
        });
      expect([await texts(store, "request"), await texts(store, "checkpoint")]).toEqual([["two"], ["two!"]]);
    });

    test("a cut removes output from that item on, before the change's own pieces are added", async () => {
      const store = await withOutput();
      await store.write("a", { run: runOf(1), cutOutputAt: 3, pieces: [pieceOf("output", 3, "new")] });
      expect(await texts(store, "output")).toEqual(["aaa", "new"]);
      await store.write("a", { run: runOf(1), cutOutputAt: 0 });
      expect(await texts(store, "output")).toEqual([]);
      expect(await texts(store, "input", { item: 7, offset: 0 })).toEqual(["in"]);
    });
  });

  describe("finding runs", () => {
    test("a list gives the highest order first, under every mix of filters", async () => {
      const store = await open();
      const states = ["done", "queued", "uploading", "running", "failed", "waiting", "cancelled"] as const;
      const runs = Array.from({ length: 150 }, (_, i) =>
        runOf(1 + ((i * 37) % 150), {
          state: states[i % 7],
          name: i % 2 ? "math.add" : "math.mul",
          owner: ["ann", "bob", "cy"][i % 3],
          user: ["ann", "bob", "cy", "ann", "dee"][i % 5],
          ...(i % 11 < 4 && { key: `k${i % 11}` }),
        }),
      );
      await writeRuns(store, runs);
      const choices = {
        subject: ["ann", "dee"],
        name: ["math.add"],
        state: ["done", "queued"],
        key: ["k1"],
        before: [90],
      };
      let filters: RunFilter[] = [{ limit: 4 }, { limit: 1000 }];
      for (const [field, values] of Object.entries(choices))
        filters = filters.flatMap((filter) => [filter, ...values.map((value) => ({ ...filter, [field]: value }))]);
      for (const filter of filters) {
        const expected = runs
          .filter((run) => run.state !== "uploading" && run.order < (filter.before ?? Infinity))
          .filter((run) => !filter.subject || [run.owner, run.user].includes(filter.subject))
          .filter((run) => ["name", "state", "key"].every((field) => !filter[field] || filter[field] === run[field]))
          .sort((a, b) => b.order - a.order);
        expect(orders(await store.list("a", filter)), JSON.stringify(filter)).toEqual(
          orders(expected).slice(0, filter.limit),
        );
      }
    });

    test("a list follows a run from state to state", async () => {
      const store = await open();
      await writeRuns(store, [queuedRun(1), runOf(1, { state: "running" }), runOf(1)]);
      for (const state of ["queued", "running", "done"] as const)
        expect(orders(await store.list("a", { subject: "ann", state, limit: 9 }))).toEqual(state === "done" ? [1] : []);
    });

    test("several queues are read as one, the lowest order first", async () => {
      const store = await open();
      const queues = ["math ", "math name:x", "maths "];
      await writeRuns(
        store,
        [10, 9, 8, 7, 6, 5, 4, 3, 2, 1].map((order) => queuedRun(order, { queue: queues[order % 3] })),
      );
      expect(orders(await store.queued("a", ["math "], 0, 10))).toEqual([3, 6, 9]);
      expect(orders(await store.queued("a", ["math name:x", "none ", "math ", "math "], 3, 4))).toEqual([4, 6, 7, 9]);
      expect(await store.queued("a", [], 0, 10)).toEqual([]);
      await writeRuns(store, [runOf(3, { state: "running" }), queuedRun(6, { queue: "maths " })]);
      await store.write("a", { dropRun: "r9" });
      expect(await store.queued("a", ["math "], 0, 10)).toEqual([]);
      expect(orders(await store.queued("a", ["maths "], 0, 10))).toEqual([2, 5, 6, 8]);
    });

    test("only a run in a queue is overdue, from its startBy on", async () => {
      const store = await open();
      await writeRuns(store, [
        queuedRun(1, { startBy: SOON }),
        queuedRun(2, { startBy: SOON - 1, state: "waiting" }),
        queuedRun(3, { startBy: SOON + 1 }),
        runOf(4, { state: "running", startBy: SOON }),
        queuedRun(5, { startBy: undefined }),
      ]);
      expect(orders(await store.overdue("a", SOON, 10)).sort()).toEqual([1, 2]);
      expect(await store.overdue("a", SOON, 1)).toHaveLength(1);
      await writeRuns(store, [runOf(1, { state: "failed" }), queuedRun(2)]);
      expect(await store.overdue("a", SOON, 10)).toEqual([]);
    });

    test("a room opens with its active runs, and each toolkit that has a queued run once", async () => {
      const store = await open();
      const running = runOf(1, { state: "running", active: true });
      const queues = ["math ", "math ", "math name:a b", "math-2 ", "text subject:x"];
      await writeRuns(store, [
        running,
        runOf(2, { active: false }),
        ...queues.map((queue, i) => queuedRun(i + 3, { queue })),
      ]);
      const { active, queuedToolkits } = await store.open("a");
      expect([active, queuedToolkits.sort()]).toEqual([[running], ["math", "math-2", "text"]]);
      await writeRuns(store, [runOf(1), runOf(3), runOf(4), runOf(6), runOf(7)]);
      expect(await store.open("a")).toEqual({ active: [], queuedToolkits: ["math"] });
    });

    test("a subject's rooms are those where it is the owner or the user of a run that has not ended", async () => {
      const store = await open();
      await writeRuns(store, [queuedRun(1, { user: "bob" }), queuedRun(2), runOf(3, { owner: "cy", user: "cy" })]);
      await writeRuns(store, [runOf(1, { state: "uploading" })], "b");
      expect((await store.roomsOf("ann")).sort()).toEqual(["a", "b"]);
      expect([await store.roomsOf("bob"), await store.roomsOf("cy")]).toEqual([["a"], []]);
      await writeRuns(store, [runOf(1, { user: "bob", state: "cancelled" })]);
      await store.write("b", { dropRun: "r1" });
      expect([await store.roomsOf("ann"), await store.roomsOf("bob")]).toEqual([["a"], []]);
    });
  });

  describe("limits", () => {
    test("maxSubjectRuns counts one subject's runs in one room that have not ended", async () => {
      const store = await open({ maxSubjectRuns: 2 });
      await writeRuns(store, [queuedRun(1), runOf(2, { state: "uploading" }), runOf(3)]);
      await expect(store.write("a", { run: queuedRun(4) })).rejects.toMatchObject(refusal("maxSubjectRuns"));
      await writeRuns(store, [runOf(1, { state: "running" }), queuedRun(5, { owner: "bob" })]);
      await writeRuns(store, [queuedRun(1)], "b");
      await writeRuns(store, [runOf(1), queuedRun(4)]);
      await store.write("a", { dropRun: "r2" });
      await writeRuns(store, [queuedRun(6)]);
      await expect(store.write("a", { run: queuedRun(7) })).rejects.toMatchObject(refusal("maxSubjectRuns"));
    });

    test("maxSubjectKeys counts one subject's keys in one room", async () => {
      const store = await open({ maxSubjectKeys: 1 });
      await store.write("a", { key: keyOf("1") });
      await expect(store.write("a", { key: keyOf("2") })).rejects.toMatchObject(refusal("maxSubjectKeys"));
      await store.write("a", { key: keyOf("1", { holder: "p" }) });
      await store.write("a", { key: keyOf("3", { owner: "bob" }) });
      await store.write("b", { key: keyOf("2") });
      await store.write("a", { dropKey: "1" });
      await store.write("a", { key: keyOf("2") });
    });

    test("maxSubjectStoredBytes refuses only what grows", async () => {
      const store = await open({ maxSubjectStoredBytes: 100 });
      await writeRuns(store, [runOf(1, { bytes: 60 }), runOf(2, { bytes: 40 })]);
      await expect(writeRuns(store, [runOf(2, { bytes: 41 })])).rejects.toMatchObject(refusal("maxSubjectStoredBytes"));
      await writeRuns(store, [runOf(2, { bytes: 40, attempts: 1 }), runOf(3, { bytes: 100, owner: "bob" })]);
      await writeRuns(store, [runOf(1, { bytes: 100 })], "b");
      await writeRuns(store, [runOf(1, { bytes: 59 }), runOf(2, { bytes: 41 })]);
    });

    test("maxStoredBytes counts all rooms, and leaves room for keys", async () => {
      const store = await open({ maxStoredBytes: 100 });
      await writeRuns(store, [runOf(1, { bytes: 100 })]);
      const other = { run: runOf(1, { bytes: 1, owner: "bob" }) };
      await expect(store.write("b", other)).rejects.toMatchObject(refusal("maxStoredBytes"));
      await store.write("a", { key: keyOf("h") });
      await store.write("a", { dropRun: "r1" });
      await store.write("b", other);
    });

    test("a refused change leaves nothing, and spoils none of those around it", async () => {
      const store = await open({ maxSubjectKeys: 1, maxSubjectRuns: 3 });
      await store.write("a", { run: queuedRun(1), pieces: [pieceOf("output", 0, "kept")] });
      const settled = await Promise.allSettled([
        store.write("a", { run: queuedRun(2), key: keyOf("2") }),
        store.write("a", { run: queuedRun(3), key: keyOf("3"), pieces: [pieceOf("input", 0, "x")], dropRun: "r2" }),
        store.write("a", { run: runOf(1), key: keyOf("1"), cutOutputAt: 0 }),
        store.write("a", { run: queuedRun(4) }),
        store.write("a", { run: queuedRun(5) }),
      ]);
      expect(settled.map(({ status }) => status === "fulfilled")).toEqual([true, false, false, true, false]);
      expect(await store.list("a", { limit: 10 })).toEqual([queuedRun(4), queuedRun(2), queuedRun(1)]);
      expect([await store.key("a", "1"), await store.key("a", "3")]).toEqual([undefined, undefined]);
      expect([await texts(store, "output"), await texts(store, "input", START, 9, "r3")]).toEqual([["kept"], []]);
    });
  });

  describe("sweep", () => {
    test("it removes what has expired in every room, and frees its share of the limits", async () => {
      const store = await open({ maxSubjectRuns: 1, maxSubjectKeys: 1, maxStoredBytes: 30 });
      const change = (order: number, expiresAt: number) => ({
        run: queuedRun(order, { expiresAt, active: true }),
        key: keyOf(`h${order}`, { expiresAt }),
        pieces: [pieceOf("output", 0, "x")],
      });
      await store.write("a", change(1, SOON));
      await store.write("b", change(1, SOON - 1));
      await store.write("a:b", change(1, SOON - 1));
      await store.write("a:b", {
        run: queuedRun(1, { expiresAt: SOON + 1 }),
        key: keyOf("h1", { expiresAt: SOON + 1 }),
      });
      await store.sweep(SOON);
      for (const room of ["a", "b"]) {
        expect([await store.run(room, "r1"), await store.key(room, "h1")]).toEqual([undefined, undefined]);
        expect(await texts(store, "output", START, 9, "r1", room)).toEqual([]);
        expect(await store.open(room)).toEqual({ active: [], queuedToolkits: [] });
      }
      expect(await store.roomsOf("ann")).toEqual(["a:b"]);
      expect(await store.key("a:b", "h1")).toBeDefined();
      for (const room of ["a", "b"]) await store.write(room, change(2, LATER));
    });

    test("one sweep removes any number, while writes go on", async () => {
      const store = await open();
      const expiring = { expiresAt: SOON };
      await Promise.all(
        Array.from({ length: 1500 }, (_, i) =>
          store.write("a", { run: runOf(i + 1, expiring), key: keyOf(`h${i}`, expiring) }),
        ),
      );
      await Promise.all([store.sweep(SOON), writeRuns(store, [runOf(2000)])]);
      expect(orders(await store.list("a", { limit: 10 }))).toEqual([2000]);
      const keys = await Promise.all(Array.from({ length: 1500 }, (_, i) => store.key("a", `h${i}`)));
      expect(keys.filter(Boolean)).toEqual([]);
    });
  });

  if (!reopen) return;

  test("the next server finds all that was written, and counts it against its own limits", async () => {
    const first = await open();
    const run = queuedRun(1, { active: true, bytes: 100 });
    await first.write("a", { run, key: keyOf("h"), pieces: [pieceOf("output", 0, "kept")] });
    const store = await reopen(first, { ...LIMITS, maxSubjectKeys: 1, maxStoredBytes: 50 });
    expect(await store.open("a")).toEqual({ active: [run], queuedToolkits: ["math"] });
    expect([await store.key("a", "h"), await texts(store, "output")]).toEqual([keyOf("h"), ["kept"]]);
    await expect(store.write("a", { key: keyOf("i") })).rejects.toMatchObject(refusal("maxSubjectKeys"));
    await expect(writeRuns(store, [runOf(2)], "b")).rejects.toMatchObject(refusal("maxStoredBytes"));
    await writeRuns(store, [runOf(1, { bytes: 99 })]);
  });
}
