import { type Links, startDepot } from "../harness/depot.js";
import { hostInPage } from "../harness/page.js";
import { inRounds, onStage, type Stage } from "../harness/stage.js";
import { median, pluck } from "../harness/statistics.js";
import { MiB } from "../payloads.js";
import { verdict, withSpread } from "../report/table.js";
import type * as Newcomer from "../roles/newcomer.js";
import { play, TIMED_WORKS, warmUp } from "./comparison.js";
import { inRows, type Measure } from "./measure.js";

const STREAM_MIB = 256;
const LEAST_MIB_PER_SECOND = 50;

const LONG_LINKS: Record<string, Links> = {
  "the caller's": { caller: { roundTrip: 100 } },
  "the host's": { host: { roundTrip: 100 } },
  "half each": { caller: { roundTrip: 50 }, host: { roundTrip: 50 } },
};

async function streamFar(stage: Stage, links: Links) {
  const { caller } = await startDepot(stage, links);
  const { half, whole } = await caller.ask("timeStream", STREAM_MIB * MiB);
  return { whole: (1000 * STREAM_MIB) / whole, late: (1000 * STREAM_MIB) / 2 / (whole - half) };
}

const distance: Measure = {
  title: "One stream over a 100 ms round trip",
  rounds: 1,
  run: async (settings) => ({
    head: ["long link", "whole stream, MiB/s", "its second half", `whole at least ${LEAST_MIB_PER_SECOND} MiB/s`],
    rows: await inRows(settings, LONG_LINKS, streamFar, (rounds) => [
      withSpread(pluck(rounds, "whole")),
      withSpread(pluck(rounds, "late")),
      verdict(median(pluck(rounds, "whole")) >= LEAST_MIB_PER_SECOND),
    ]),
  }),
};

const page: Measure = {
  title: "A page as host",
  rounds: 3,
  run: (settings) =>
    onStage(settings, async (stage) => {
      const { server, url } = await stage.server();
      await hostInPage(stage, url);
      const team = { server, caller: await stage.caller(url) };
      const rows: string[][] = [];
      for (const load of ["calls", "latency", "text", "bulk"] as const) {
        await warmUp(team, load, settings);
        const values: number[] = [];
        while (values.length < settings.rounds) values.push((await play(team, load, settings)).value);
        rows.push([TIMED_WORKS[load].title, withSpread(values), TIMED_WORKS[load].unit]);
      }
      return { head: ["work", "with the host in Chromium", ""], rows };
    }),
};

async function startCold(stage: Stage) {
  const start = (role: string) => stage.start<typeof Newcomer>("newcomer", role);
  const [server, host, caller] = [start("server"), start("host"), start("caller")];
  // Once each has answered, none is still starting beside the one that is timed.
  await Promise.all([server.cpu(), host.cpu(), caller.cpu()]);
  const served = await server.ask("serve");
  const hosted = await host.ask("host", served.url);
  const called = await caller.ask("call", served.url);
  return {
    'caller: `import "toolroom"`': called.load,
    "caller: `connect`": called.ready,
    "caller: the first call, which is the host's first too": called.call,
    "caller: all three": called.load + called.ready + called.call,
    "host: import, define three tools, connect and host": hosted.load + hosted.ready,
    'server: `import "toolroom/server"` and listen': served.load + served.ready,
  };
}

const startup: Measure = {
  title: "From the import to a first call",
  rounds: 5,
  async run(settings) {
    const rounds = await inRounds<Record<string, number>>(settings, startCold);
    const rows = Object.keys(rounds[0] ?? {}).map((step) => [step, withSpread(pluck(rounds, step))]);
    return { head: ["step", "ms"], rows };
  },
};

export const REACH: Record<string, Measure> = { distance, page, startup };
