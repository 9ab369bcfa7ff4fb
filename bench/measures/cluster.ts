import { setTimeout as sleep } from "node:timers/promises";
import type { Child } from "../harness/child.js";
import { timed } from "../harness/lanes.js";
import { startRedis } from "../harness/redis-server.js";
import type { Stage } from "../harness/stage.js";
import { pluck } from "../harness/statistics.js";
import { watchMemory } from "../harness/usage.js";
import { figure, verdict, withSpread } from "../report/table.js";
import type * as Balancer from "../roles/balancer.js";
import type * as ClusterNode from "../roles/cluster-node.js";
import type * as Crowd from "../roles/crowd.js";
import type * as Traffic from "../roles/traffic.js";
import { inRows, type Measure } from "./measure.js";

interface Node {
  readonly child: Child<typeof ClusterNode>;
  readonly url: string;
}

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));

async function startNode(stage: Stage, redis: string | undefined, index: number, before?: Node): Promise<Node> {
  const child = stage.start<typeof ClusterNode>("cluster-node", `node-${index}`);
  return { child, url: await child.ask("serve", redis, before ? Number(new URL(before.url).port) : 0) };
}

/** One node is a server without Redis. */
async function startNodes(stage: Stage, count: number) {
  const redis = count > 1 ? await startRedis(stage) : undefined;
  return { redis, nodes: await Promise.all(times(count, (index) => startNode(stage, redis?.url, index))) };
}

/** The nodes at which the host and the caller arrive. The room is on the first. */
const ARRIVALS = {
  "no hop": [0, 0],
  "the caller's connection hops": [0, 1],
  "both connections hop": [1, 2],
};

const hop: Measure = {
  title: "The cost of the hop between nodes",
  rounds: 2,
  run: async (settings) => ({
    head: ["path", "median call, µs", "calls/s, 128 in flight", "bulk, MiB/s"],
    rows: await inRows(
      settings,
      ARRIVALS,
      async (stage, arrivals) => {
        const urls = (await startNodes(stage, 3)).nodes.map(({ url }) => `${url}/rooms/bench`);
        // A room stays on the node at which its first participant arrived.
        await stage.start<typeof Traffic>("traffic", "anchor").ask("sit", urls[0] as string);
        const [hostUrl, callerUrl] = arrivals.map((index) => urls[index]) as [string, string];
        await stage.host(hostUrl);
        const caller = await stage.caller(callerUrl);
        const measure = async (load: "latency" | "calls" | "bulk"): Promise<number> => {
          await caller.ask("run", load, { milliseconds: settings.milliseconds, thorough: true });
          return (await caller.ask("run", load, { milliseconds: settings.milliseconds, thorough: false })).value;
        };
        return { latency: await measure("latency"), calls: await measure("calls"), bulk: await measure("bulk") };
      },
      (rounds) => (["latency", "calls", "bulk"] as const).map((load) => withSpread(pluck(rounds, load))),
    ),
  }),
};

const ROOMS = 1000;
const CONNECTIONS = 10_000;

async function fill(stage: Stage, count: number) {
  const { nodes } = await startNodes(stage, count);
  const growths = await Promise.all(nodes.map(({ child }) => watchMemory(child)));
  // In turn, as a load balancer would: with three nodes, two in three callers arrive at one that passes them on.
  const urlOf = (index: number): string => `${nodes[index % count]?.url}/rooms/room-${index % ROOMS}`;
  const hosts = stage.start<typeof Crowd>("crowd", "hosts");
  const callers = stage.start<typeof Crowd>("crowd", "callers");
  const cpu = async (): Promise<number> =>
    (await Promise.all(nodes.map(({ child }) => child.cpu()))).reduce((sum, time) => sum + time / 1e6, 0);
  const cpuBefore = await cpu();
  const join = await timed(async () => {
    await hosts.ask("hostShops", times(ROOMS, urlOf));
    for (let joined = ROOMS; joined < CONNECTIONS; joined += ROOMS)
      await callers.ask(
        "join",
        times(ROOMS, (index) => urlOf(joined + index)),
        "shop",
      );
  });
  const joinCpu = (await cpu()) - cpuBefore;
  const call = await timed(() => callers.ask("callEach", "shop.quote"));
  const grown = await Promise.all(growths.map((growth) => growth()));
  const perConnection = (kind: "live" | "rss"): number =>
    grown.reduce((sum, memory) => sum + memory[kind], 0) / CONNECTIONS / 1024;
  return { join: join / 1000, joinCpu, call: call / 1000, live: perConnection("live"), rss: perConnection("rss") };
}

const manyRooms: Measure = {
  title: "10,000 connections in 1,000 rooms",
  rounds: 1,
  run: async (settings) => ({
    head: [
      "server",
      "all join, s",
      "server CPU for that, s",
      "9,000 callers call once, s",
      "live KiB a connection",
      "resident KiB a connection",
    ],
    rows: await inRows(settings, { "one process": 1, "three nodes, together": 3 }, fill, (rounds) =>
      (["join", "joinCpu", "call", "live", "rss"] as const).map((key) => withSpread(pluck(rounds, key))),
    ),
  }),
};

const BUSY_ROOMS = 12;
/** Longer than a lease, so that every lease runs out. */
const OUTAGE = 7000;

type Cluster = Awaited<ReturnType<typeof startNodes>>;

interface Event {
  /** The longest pause that is allowed, in milliseconds. */
  limit: number;
  happen(stage: Stage, cluster: Cluster): Promise<void>;
}

const EVENTS: Record<string, Event> = {
  "each node drains and restarts in turn": {
    limit: 2000,
    async happen(stage, { nodes, redis }) {
      for (const [index, node] of nodes.entries()) {
        await node.child.ask("drain");
        await node.child.stop();
        await startNode(stage, redis?.url, index, node);
      }
    },
  },
  "a room's owner is killed": {
    limit: 10_000,
    async happen(_, { nodes }) {
      const owner = await nodes[0]?.child.ask("ownerOf", "room-0");
      await (nodes.find(({ url }) => url === owner) as Node).child.kill();
    },
  },
  "Redis stops for 7 s and starts empty": {
    limit: 2000,
    async happen(stage, { redis }) {
      await redis?.stop();
      await sleep(OUTAGE);
      await startRedis(stage, redis?.port);
      await sleep(OUTAGE / 2);
    },
  },
};

async function disturb(stage: Stage, { limit, happen }: Event) {
  const cluster = await startNodes(stage, 3);
  const urls = cluster.nodes.map(({ url }) => url);
  const front = await stage.start<typeof Balancer>("balancer", "balancer").ask("open", urls);
  const traffic = stage.start<typeof Traffic>("traffic", "traffic");
  await traffic.ask(
    "start",
    times(BUSY_ROOMS, (index) => `${front}/rooms/room-${index}`),
  );
  await happen(stage, cluster);
  await traffic.ask("flowing");
  return { limit, ...(await traffic.ask("stop")) };
}

const failover: Measure = {
  title: "Three nodes behind a round-robin proxy, under calls and two-way streams in 12 rooms",
  rounds: 1,
  run: async (settings) => ({
    head: ["event", "calls and items, each once", "longest pause, ms", "allowed, ms", "in every round"],
    rows: await inRows(settings, EVENTS, disturb, (rounds) => {
      const pauses = pluck(rounds, "longestPause");
      const limit = Math.min(...pluck(rounds, "limit"));
      const sent = pluck(rounds, "sent").reduce((sum, count) => sum + count);
      return [figure(sent), withSpread(pauses), figure(limit), verdict(Math.max(...pauses) <= limit)];
    }),
  }),
};

export const CLUSTER: Record<string, Measure> = { hop, "many-rooms": manyRooms, failover };
