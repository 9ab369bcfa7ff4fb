import { expect, test } from "vitest";
import { KEEPER_KINDS, KINDS } from "./fault-plan.js";
import { report, simulate } from "./simulate.js";

const SEEDS = 600;
const TIMEOUT = 180_000;

test(
  `the promises of calls and of runs hold in ${SEEDS} seeds, which reach every fault and every ending`,
  async () => {
    const failures = [];
    const reached = new Set<string>();
    for (let seed = 1; seed <= SEEDS; seed++) {
      const { violation, counts } = await simulate(seed);
      if (violation) failures.push({ replay: `npm run simulate -- --seed ${seed}`, ...violation });
      for (const what of Object.keys(counts)) reached.add(what);
    }
    expect(failures).toEqual([]);
    const endings = [
      "ok",
      "ok after a reconnect",
      "cancelled",
      "timed out",
      "forbidden",
      "over a limit",
      "the tool threw",
      "the input threw",
      "the caller left",
      "the host left",
      "its parent ended",
      "parted past the window",
    ];
    const runEndings = ["done", "cancelled", "the tool threw", "not started in time", "lost with its host"];
    const wanted = [
      ...[...KINDS, ...KEEPER_KINDS].map((kind) => `fault: ${kind}`),
      ...endings.map((how) => `call: ${how}`),
      ...[...runEndings, "resumed from a checkpoint", "repeated"].map((how) => `run: ${how}`),
      ...["start", "background", "call", "read", "cancel"].map((how) => `use: ${how} ok`),
      "use: its key's outcome was lost",
      "service: its room sleeps",
      "service: its room is forgotten",
      "storm cuts",
      "store failures",
    ];
    expect(wanted.filter((what) => !reached.has(what))).toEqual([]);
  },
  TIMEOUT,
);

test(
  "a seed replays frame for frame, whatever ran before it and whether or not it is traced",
  async () => {
    const seeds = Array.from({ length: 15 }, (_, index) => index + 1);
    const first = new Map();
    for (const seed of seeds) first.set(seed, await simulate(seed, { traced: true }));
    for (const seed of seeds.toReversed()) {
      expect(report(await simulate(seed, { traced: true }))).toBe(report(first.get(seed)));
      const { ticks, counts } = first.get(seed);
      expect(await simulate(seed)).toMatchObject({ ticks, counts });
    }
    expect(report(first.get(3))).toMatch(/makes call \d .*-> open #1 .*call \d ends: .*Seed 3 holds/s);
    expect([...first.values()].map(report).join()).toMatch(/"op":"start".*"id":"[0-9a-f]{32}".*enters job \d as run/s);
  },
  TIMEOUT,
);

test("a dial that opens just before its try's deadline gets time for its hello", async () => {
  expect((await simulate(35_910)).violation).toBeUndefined();
});

test("a refusal whose socket is cut in its own tick ends the call as lost, and the tool never runs", async () => {
  const { violation, counts } = await simulate(102_681);
  expect([violation, counts["call: missed its refusal"]]).toEqual([undefined, 1]);
});

test.each([
  ["a service stays awake for a host that is away and holds an answer", 26_032],
  ["a report of slots that was made for an earlier connection leaves no run queued", 33_346],
  ["a nested call that finds a service full is told of maxHeldCalls", 41_350],
  ["a run that waited for a replaced host does not repeat the work of a call under its key", 11_551],
  ["an answer for a room that its service has forgotten is let go after the resume window", 54_256],
])("%s", async (_, seed) => {
  expect((await simulate(seed)).violation).toBeUndefined();
});
