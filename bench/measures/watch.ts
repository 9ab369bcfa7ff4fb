import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inRounds, type Stage } from "../harness/stage.js";
import { withCpu } from "../harness/usage.js";
import { withSpread } from "../report/table.js";
import type * as Customer from "../roles/customer.js";
import type * as Depot from "../roles/depot.js";
import type * as Watched from "../roles/watched-server.js";
import type { Measure } from "./measure.js";

const WARM_UP = 30_000;
const CALLS = 100_000;

const VARIANTS = [
  { name: "Neither", metrics: false, audited: false },
  { name: "Metrics", metrics: true, audited: false },
  { name: "Metrics and an audit file", metrics: true, audited: true },
];

/** The server's microseconds of CPU for one call. */
async function trial(stage: Stage, { metrics, audited }: (typeof VARIANTS)[number]): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), "toolroom-bench-"));
  stage.defer(() => rm(folder, { recursive: true }));
  const audit = audited ? join(folder, "audit.jsonl") : undefined;
  const server = stage.start<typeof Watched>("watched-server", "server");
  const url = await server.ask("serve", { metrics, audit });
  await stage.start<typeof Depot>("depot", "host").ask("host", url);
  const caller = stage.start<typeof Customer>("customer", "caller");
  await caller.ask("join", url);
  await caller.ask("calls", WARM_UP);
  const [, cpu] = await withCpu({ server }, () => caller.ask("calls", CALLS));
  await server.ask("close");
  const lines = audit && (await readFile(audit, "latin1")).match(/"outcome":"ok"/g)?.length;
  if (audit && lines !== WARM_UP + CALLS) throw new Error(`The audit file has ${lines} of ${WARM_UP + CALLS} calls.`);
  await stage.end();
  return cpu.server / CALLS;
}

export const watch: Measure = {
  title: "Metrics and the audit file: small calls, 128 in flight",
  rounds: 5,
  async run(settings) {
    // In turns, so that a change in the machine's load meets all alike.
    const rounds = await inRounds(settings, async (stage) => {
      const costs: number[] = [];
      for (const variant of VARIANTS) costs.push(await trial(stage, variant));
      return costs;
    });
    const rows = VARIANTS.map(({ name }, index) => [name, withSpread(rounds.map((costs) => costs[index] as number))]);
    return { head: ["server with", "its CPU for a call, µs"], rows };
  },
};
