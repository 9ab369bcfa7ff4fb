import { startDepot } from "../harness/depot.js";
import { timed } from "../harness/lanes.js";
import { inRounds, type Stage } from "../harness/stage.js";
import { median } from "../harness/statistics.js";
import { watchMemory } from "../harness/usage.js";
import { MiB } from "../payloads.js";
import { figure, verdict } from "../report/table.js";
import type * as Crowd from "../roles/crowd.js";
import type * as ManyTools from "../roles/many-tools.js";
import type { Measure } from "./measure.js";

/** For ten times the job. A cost in step with the job grows 10 times, and a quadratic one 100 times. */
const MOST_GROWTH = 20;

/** Does the job at one size, and gives the cost of each step. */
type Job = (size: number) => Promise<Record<string, number>>;

function growth(
  { title, rounds }: Omit<Measure, "run">,
  size: number,
  name: (size: number) => string,
  prepare: (stage: Stage) => Promise<Job>,
): Measure {
  const run: Measure["run"] = async (settings) => {
    const results = await inRounds(settings, async (stage) => {
      const job = await prepare(stage);
      // Cold code would make the small job look dear, and so hide growth.
      await job(size / 10);
      return { small: await job(size / 10), large: await job(size) };
    });
    const rows = Object.keys(results[0]?.large ?? {}).map((step) => {
      const cost = (key: "small" | "large"): number => median(results.map((round) => round[key][step] as number));
      const ratio = cost("large") / cost("small");
      return [step, figure(cost("small")), figure(cost("large")), `${figure(ratio)}×`, verdict(ratio <= MOST_GROWTH)];
    });
    return { head: ["", name(size / 10), name(size), "growth", `at most ${MOST_GROWTH}×`], rows };
  };
  return { title, rounds, run };
}

let lastRoom = 0;
const newRoom = (url: string): string => `${url}-${++lastRoom}`;

async function manyTools(stage: Stage): Promise<Job> {
  const { url } = await stage.server();
  const host = stage.start<typeof ManyTools>("many-tools", "host");
  const caller = stage.start<typeof ManyTools>("many-tools", "caller");
  return async (count) => {
    const room = newRoom(url);
    return {
      "define and host, ms": await timed(() => host.ask("host", room, count)),
      "join and see them, ms": await timed(() => caller.ask("join", room, count)),
      "a first call to each, ms": await timed(() => caller.ask("callEach", count)),
      "a second call to each, ms": await timed(() => caller.ask("callEach", count)),
    };
  };
}

async function startCrowds(stage: Stage) {
  const { server, url } = await stage.server();
  const start = (role: string) => stage.start<typeof Crowd>("crowd", role);
  return { server, url, hosts: start("host"), callers: start("caller") };
}

async function manyParticipants(stage: Stage): Promise<Job> {
  const { server, url, hosts, callers } = await startCrowds(stage);
  return async (count) => {
    const room = newRoom(url);
    await hosts.ask("hostShops", [room]);
    const grown = await watchMemory(server);
    return {
      "all join, ms": await timed(() => callers.ask("join", Array(count - 1).fill(room), "shop")),
      "server's live memory, MiB": (await grown()).live / MiB,
      "each makes a call, ms": await timed(() => callers.ask("callEach", "shop.quote")),
      "each hosts an unlisted toolkit, ms": await timed(() => callers.ask("hostTabs")),
      "one lists them all, ms": await timed(() => callers.ask("list", count)),
      "all leave, ms": await timed(() => callers.ask("leave")),
    };
  };
}

async function manyRooms(stage: Stage): Promise<Job> {
  const { server, url, hosts, callers } = await startCrowds(stage);
  return async (count) => {
    const rooms = Array.from({ length: count }, () => newRoom(url));
    const grown = await watchMemory(server);
    return {
      "a host joins each, ms": await timed(() => hosts.ask("hostShops", rooms)),
      "a caller joins each, ms": await timed(() => callers.ask("join", rooms, "shop")),
      "server's live memory, MiB": (await grown()).live / MiB,
      "a call in each, ms": await timed(() => callers.ask("callEach", "shop.quote")),
      "all leave, ms": await timed(() => Promise.all([callers.ask("leave"), hosts.ask("leave")])),
    };
  };
}

async function largeContent(stage: Stage): Promise<Job> {
  const { caller } = await startDepot(stage);
  return async (size) => ({
    "binary, ms": await caller.ask("echo", "binary", size),
    "text, ms": await caller.ask("echo", "text", size),
    "JSON, ms": await caller.ask("echo", "json", size),
  });
}

export const SIZE: Record<string, Measure> = {
  tools: growth({ title: "Tools in one toolkit", rounds: 3 }, 2000, (count) => `${figure(count)} tools`, manyTools),
  participants: growth(
    { title: "Participants in one room", rounds: 1 },
    10_000,
    (count) => `${figure(count)} in it`,
    manyParticipants,
  ),
  rooms: growth({ title: "Rooms on one server", rounds: 3 }, 1000, (count) => `${figure(count)} rooms`, manyRooms),
  content: growth(
    { title: "One content, there and back", rounds: 1 },
    64 * MiB,
    (size) => `${figure(size / MiB)} MiB`,
    largeContent,
  ),
};
