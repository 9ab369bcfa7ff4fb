import { setTimeout as sleep } from "node:timers/promises";
import { startDepot } from "../harness/depot.js";
import { timed } from "../harness/lanes.js";
import { inRounds, type PlayerChild, type Stage } from "../harness/stage.js";
import { median, pluck } from "../harness/statistics.js";
import { ROLES, watchMemory } from "../harness/usage.js";
import { CHUNK_BYTES, checkCount, MiB } from "../payloads.js";
import { figure, verdict, withSpread } from "../report/table.js";
import type * as Crowd from "../roles/crowd.js";
import type { Chunks } from "../roles/customer.js";
import type * as Depot from "../roles/depot.js";
import { inRows, type Measure } from "./measure.js";

const STALLED_STREAMS = 600;
/** The default of `maxBufferedBytes`, and of the server's `maxSubjectBytes`. */
const BUDGET_MIB = 256;
const POLL_PERIOD = 250;

const CHUNKS: Record<string, Chunks> = {
  "100 bytes of text": { tool: "text", size: 100, read: 500 },
  "64 KiB": { tool: "bytes", size: CHUNK_BYTES, read: 8 },
  "1 MiB": { tool: "bytes", size: MiB, read: 2 },
};

async function stallStreams(stage: Stage, chunks: Chunks) {
  const cast = await startDepot(stage);
  const { caller, host } = cast;
  await caller.ask("call");
  const growths = await Promise.all(ROLES.map((role) => watchMemory(cast[role])));
  await caller.ask("stall", STALLED_STREAMS, chunks);
  for (let [before, now] = [-1, 0]; now !== before; [before, now] = [now, (await host.ask("counted")).chunks])
    await sleep(POLL_PERIOD);
  const grown = await Promise.all(growths.map(async (growth) => (await growth()).live / MiB));
  const call = await timed(() => caller.ask("call"));
  await caller.ask("readOn", 1);
  return { grown, call };
}

const stalled: Measure = {
  title: "600 stalled streams",
  rounds: 1,
  run: async (settings) => ({
    head: ["chunks of", ...ROLES.map((role) => `${role}, MiB`), "a small call, ms", `at most ${BUDGET_MIB} MiB each`],
    rows: await inRows(settings, CHUNKS, stallStreams, (rounds) => {
      const most = ROLES.map((_, at) => Math.max(...rounds.map(({ grown }) => grown[at] as number)));
      return [...most.map(figure), figure(median(pluck(rounds, "call"))), verdict(Math.max(...most) <= BUDGET_MIB)];
    }),
  }),
};

const SLOW = { bytesPerSecond: 2_000_000 };
const SLOW_LINKS = { "the caller's": { caller: SLOW }, "the host's": { host: SLOW } };
const DOWNLOADS = 8;
const SLOWEST_CALL = 500;

const slowLink: Measure = {
  title: "Small calls beside eight downloads on a 2 MB/s link",
  rounds: 1,
  run: async (settings) => ({
    head: ["slow link", "median call, ms", "slowest call, ms", "downloads, MB/s", `slowest under ${SLOWEST_CALL} ms`],
    rows: await inRows(
      settings,
      SLOW_LINKS,
      async (stage, links) => {
        const { caller } = await startDepot(stage, links);
        await caller.ask("call");
        return caller.ask("callBeside", DOWNLOADS, 5 * settings.milliseconds);
      },
      (rounds) => {
        const times = rounds.flatMap(({ times }) => times);
        const figures = [median(times), Math.max(...times), median(pluck(rounds, "bytesPerSecond")) / 1e6];
        return [...figures.map(figure), verdict(Math.max(...times) < SLOWEST_CALL)];
      },
    ),
  }),
};

const PARTICIPANTS = 2000;
const LATEST_RETURN = 10;

async function restartServer(stage: Stage, hosting: boolean) {
  const first: PlayerChild = stage.start("player", "first-server");
  const url = await first.ask("serve", "toolroom");
  const host = stage.start<typeof Depot>("depot", "host");
  const crowd = stage.start<typeof Crowd>("crowd", "caller");
  await host.ask("host", url);
  await crowd.ask("join", Array(PARTICIPANTS).fill(url), "depot");
  if (hosting) await crowd.ask("hostTabs");
  await crowd.ask("brace");
  while ((await host.ask("counted")).runs < PARTICIPANTS) await sleep(POLL_PERIOD);

  const start = performance.now();
  const seconds = (): number => (performance.now() - start) / 1000;
  await first.kill();
  const second: PlayerChild = stage.start("player", "server");
  await Promise.all([host.ask("release"), second.ask("serve", "toolroom", Number(new URL(url).port))]);
  await crowd.ask("allBack");
  const back = seconds();
  const answered = await crowd.ask("answered");
  const done = seconds();
  checkCount("right answers", answered, 2 * PARTICIPANTS);
  checkCount("runs", (await host.ask("counted")).runs, 2 * PARTICIPANTS);
  return { back, done, answered };
}

const restart: Measure = {
  title: "2,000 participants and a killed server",
  rounds: 1,
  run: async (settings) => ({
    head: ["each participant", "all back, s", "all answered, s", "calls answered", `within ${LATEST_RETURN} s`],
    rows: await inRows(settings, { calls: false, "calls and hosts": true }, restartServer, (rounds) => [
      withSpread(pluck(rounds, "back")),
      withSpread(pluck(rounds, "done")),
      `${figure(Math.min(...pluck(rounds, "answered")))} of ${figure(2 * PARTICIPANTS)}`,
      verdict(Math.max(...pluck(rounds, "done")) <= LATEST_RETURN),
    ]),
  }),
};

const SOAK_STEP = 100_000;
const SOAK_STEPS = 10;
const FAILING = { cutAfter: 8 * MiB };
/** About one byte for each call between the two readings. */
const MOST_GROWTH_MIB = 1;

async function callThroughCuts(stage: Stage) {
  const cast = await startDepot(stage, { caller: FAILING, host: FAILING });
  const heaps = (): Promise<number[]> => Promise.all(ROLES.map(async (role) => (await cast[role].memory()).live / MiB));
  await cast.caller.ask("calls", SOAK_STEP);
  const early = await heaps();
  for (let step = 1; step < SOAK_STEPS; step++) await cast.caller.ask("calls", SOAK_STEP);
  checkCount("runs", (await cast.host.ask("counted")).runs, SOAK_STEP * SOAK_STEPS);
  return { early, late: await heaps(), cuts: (await cast.network?.ask("cuts")) ?? 0 };
}

const soak: Measure = {
  title: "The heap after a million calls with cuts",
  rounds: 1,
  async run(settings) {
    const rounds = await inRounds(settings, callThroughCuts);
    const rows = ROLES.map((role, at) => {
      const heap = (key: "early" | "late"): number => median(rounds.map((round) => round[key][at] as number));
      const [early, late] = [heap("early"), heap("late")];
      return [role, early.toFixed(2), late.toFixed(2), verdict(late - early < MOST_GROWTH_MIB)];
    });
    const cuts = figure(median(pluck(rounds, "cuts")));
    return {
      head: ["", "MiB after 100,000", `MiB after 1,000,000 and ${cuts} cuts`, `grew under ${MOST_GROWTH_MIB} MiB`],
      rows,
    };
  },
};

export const STRAIN: Record<string, Measure> = { stalled, "slow-link": slowLink, restart, soak };
