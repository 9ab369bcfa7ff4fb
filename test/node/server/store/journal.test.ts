// New runs and keys stand in the journal before they are moved into the tables. Nobody may be able to tell.
import { expect, test, vi } from "vitest";
import { NewIds } from "../../../../node/server/store/new-ids.js";
import { Tables } from "../../../../node/server/store/tables.js";
import { MemoryStore } from "../../../../src/runs/memory-store.js";
import type { Change } from "../../../../src/runs/store.js";
import { keyOf, LIMITS, pieceOf, queuedRun, runOf, START } from "../../../runs/stored-values.js";
import { until } from "../../../support/server.js";
import { newLocation, storeAt, tablesStage, write } from "./stage.js";

const shown = (pieces) => pieces.map(({ item, data }) => [item, data.length, data[0]]);

test("whenever the journal is moved or read again after a kill, the store has what one in memory has", async () => {
  const stage = await tablesStage();
  const model = new MemoryStore(LIMITS);
  let seed = 1;
  const below = (limit: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const items = [0, 0, 0, 0, 0, 0];
  function anyChange(): Change {
    const order = below(items.length);
    const [id, hash] = [`r${order}`, `h${below(4)}`];
    if (below(5) === 0) return { dropRun: id, dropKey: hash };
    const cutOutputAt = below(6) === 0 ? items[order] - 2 : undefined;
    const text = String(below(10)).repeat(below(25) === 0 ? 70_000 : 3);
    const pieces = [pieceOf("output", items[order]++, text), pieceOf("checkpoint", 0, text[0])].slice(0, below(3));
    const run = (below(2) ? runOf : queuedRun)(order, { bytes: below(100), owner: ["ann", "b\0\n"][below(2)] });
    return { run, pieces, cutOutputAt, key: below(2) ? keyOf(hash, { run: id }) : undefined };
  }
  for (let step = 0; step < 300; step++) {
    const changes = Array.from({ length: 1 + below(3) }, anyChange);
    expect(stage.serve(...changes.map(write)).filter(Boolean)).toEqual([]);
    for (const change of changes) await model.write("a", change);
    if (below(4) === 0) stage.tables = new Tables(stage.database, stage.location, LIMITS);
    if (below(10) === 0) stage.tables.catchUp();
    for (const order of items.keys()) {
      const [id, hash] = [`r${order}`, `h${order}`];
      const [ofRun, [ofKey]] = stage.serve(["run", "a", id], ["keys", "a", [hash]]);
      const [run, key] = [ofRun, ofKey].map((body) => body && JSON.parse(body));
      expect([run, key]).toEqual([await model.run("a", id), await model.key("a", hash)]);
      for (const part of ["output", "checkpoint"] as const) {
        const [pieces] = stage.serve(["pieces", "a", id, part, START, 1e9]);
        expect(shown(pieces)).toEqual(shown(await model.pieces("a", id, part, START, 1e9)));
      }
    }
  }
  const [listed] = stage.serve(["list", "a", { limit: 9 }]);
  expect(listed.map((body) => JSON.parse(body))).toEqual(await model.list("a", { limit: 9 }));
  const sums = (sql: string) => stage.database.get(sql);
  expect(sums("SELECT sum(bytes), sum(runs), sum(keys) FROM usage")).toEqual(
    sums("SELECT sum(bytes), sum(state = 'queued'), (SELECT count(*) FROM keys) FROM runs"),
  );
});

test("a commit that fails leaves nothing in the journal's memory", async () => {
  const { database, serve } = await tablesStage();
  serve(write({ run: queuedRun(1), key: keyOf("h") }));
  database.run("CREATE TRIGGER full BEFORE INSERT ON journal BEGIN SELECT raise(FAIL, 'full'); END");
  const failed = serve(write({ run: runOf(1), dropKey: "h" }), write({ run: runOf(2), dropRun: "r1" }));
  expect(failed).toEqual([{ fault: expect.any(String) }, { fault: expect.any(String) }]);
  const found = serve(["run", "a", "r1"], ["keys", "a", ["h"]], ["run", "a", "r2"]);
  expect(found).toEqual([JSON.stringify(queuedRun(1)), [JSON.stringify(keyOf("h"))], undefined]);
});

test("a journal that cannot be moved loses nothing, is still searched, and stops growing", async () => {
  const { database, serve, tables } = await tablesStage();
  const run = database.run.bind(database);
  const full = vi.spyOn(database, "run").mockImplementation((sql, ...values) => {
    if (sql === "DELETE FROM journal") throw Object.assign(new Error(), { code: "SQLITE_FULL" });
    run(sql, ...values);
  });
  const pieces = [pieceOf("input", 0, "x".repeat(50_000))];
  serve(...Array.from({ length: 100 }, (_, order) => write({ run: runOf(order), pieces })));
  const count = () => serve(["list", "a", { limit: 200 }])[0].length;
  expect([count(), tables.behind]).toEqual([100, true]);
  expect(database.get("SELECT sum(length(data)) FROM journal")[0]).toBeLessThan(4_300_000);
  full.mockRestore();
  expect([count(), tables.behind, database.get("SELECT count(*) FROM runs")]).toEqual([100, false, [100]]);
});

test("an id is known to be new only if the file cannot have it", async () => {
  const ids = new NewIds(async () => "m");
  expect(ids.isNew("a", "n")).toBe(false);
  ids.add("a", "p");
  await until(() => expect(ids.isNew("a", "n")).toBe(true));
  expect(["l", "m", "p", "q", "é"].map((id) => ids.isNew("a", id))).toEqual([false, false, false, true, false]);
  for (let count = 0; count < 10_000; count++) ids.add("a", `b${count}`);
  expect(["n", "p", "q"].map((id) => ids.isNew("a", id))).toEqual([false, false, true]);

  const store = storeAt(await newLocation());
  await store.write("a", { run: runOf(5) });
  await Promise.all([store.write("a", { run: runOf(6) }), store.run("a", "r1"), store.write("a", { run: runOf(7) })]);
  await store.key("a", "h");
  const found = await Promise.all([5, 6, 7, 8].map((order) => store.run("a", `r${order}`)));
  expect(found).toEqual([runOf(5), runOf(6), runOf(7), undefined]);
});
