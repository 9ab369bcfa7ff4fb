// What the store's thread does with a batch of requests.
import { expect, test, vi } from "vitest";
import { keyOf, LATER, pieceOf, queuedRun, runOf, START } from "../../../runs/stored-values.js";
import { tablesStage, write } from "./stage.js";

test("every query searches an index", async () => {
  const { database, serve } = await tablesStage();
  let filters: object[] = [{ limit: 1 }];
  for (const field of ["subject", "name", "state", "key"])
    filters = filters.flatMap((filter) => [filter, { ...filter, [field]: "done" }]);
  database.statements.clear();
  serve(write({ run: queuedRun(1), key: keyOf("h"), pieces: [pieceOf("input", 0, "x")] }));
  const results = serve(
    ...filters.map((filter) => ["list", "a", filter]),
    ["run", "a", "r1"],
    ["keys", "a", ["h"]],
    ["pieces", "a", "r1", "input", START, 9],
    ["queued", "a", ["math "], 0, 1],
    ["overdue", "a", 0, 1],
    ["open", "a"],
    ["roomsOf", "ann"],
    write({ run: runOf(1), cutOutputAt: 0 }),
    ["highestId", "a"],
    ["sweep", LATER],
  );
  expect(JSON.stringify(results)).not.toContain("fault");
  const queries = [...database.statements.keys()];
  expect(queries.length).toBeGreaterThan(30);
  for (const sql of queries) {
    const plan = database.all(`EXPLAIN QUERY PLAN ${sql}`).map((row) => String(row[3]));
    // Only the operator's list by key sorts, and then only the runs with that key.
    const sorts = sql.includes("key = ?6") && !sql.includes("?4");
    expect(plan.join("\n"), sql).not.toMatch(sorts ? /SCAN/ : /SCAN|B-TREE FOR .*ORDER BY/);
  }
});

test("a batch of changes is one synced commit", async () => {
  const { database, serve } = await tablesStage();
  const transaction = vi.spyOn(database, "transaction");
  serve(...[1, 2, 3].map((order) => write({ run: runOf(order) })));
  expect(transaction).toHaveBeenCalledOnce();
  expect([database.get("PRAGMA journal_mode"), database.get("PRAGMA synchronous")]).toEqual([["wal"], [2]]);
});

test("runs leave the last of the disk to keys, revocations and changes that do not grow", async () => {
  const { database, serve } = await tablesStage();
  vi.spyOn(database, "roomForRuns").mockReturnValue(25);
  const full = { fault: "its disk is full" };
  expect(serve(...[1, 2, 3].map((order) => write({ run: queuedRun(order) })))).toEqual([undefined, undefined, full]);
  vi.spyOn(database, "roomForRuns").mockReturnValue(-1);
  const revocation = ["saveRevocations", [{ key: "subject:eve", at: 1, until: LATER }]];
  expect(serve(write({ run: runOf(1) }), write({ key: keyOf("h") }), revocation, write({ run: runOf(3) }))).toEqual([
    undefined,
    undefined,
    undefined,
    full,
  ]);
});

test("a full database refuses what does not fit, keeps the rest, and works again when there is room", async () => {
  const { database, serve, tables } = await tablesStage();
  database.get("PRAGMA max_page_count = 60");
  const large = write({ run: runOf(2), pieces: [{ ...pieceOf("output", 0, ""), data: new Uint8Array(1_000_000) }] });
  const full = { fault: "its disk is full (SQLITE_FULL)" };
  expect(serve(write({ run: runOf(1) }), large, write({ run: runOf(3) }))).toEqual([undefined, full, undefined]);
  tables.catchUp();
  expect(database.all("SELECT id FROM runs")).toEqual([["r1"], ["r3"]]);
  database.get("PRAGMA max_page_count = 1000");
  expect(serve(large)).toEqual([undefined]);
  expect([database.get("SELECT bytes FROM totals"), database.get("SELECT bytes FROM usage")]).toEqual([[30], [30]]);
});
