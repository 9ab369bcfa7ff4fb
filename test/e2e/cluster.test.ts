import { setTimeout as delay } from "node:timers/promises";
import { stream, tool, toolkit } from "toolroom";
import { createToken } from "toolroom/server";
import { expect, onTestFinished, test } from "vitest";
import { startCli } from "../support/cli.js";
import { startProxy } from "../support/proxy.js";
import { startRedis } from "../support/redis.js";
import { enter, secret, until } from "../support/server.js";

const ROOMS = ["a", "b", "c"];
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

async function startNode(redis) {
  const env = { TOOLROOM_SECRET: secret, TOOLROOM_REDIS: redis.url, TOOLROOM_LEASE_TIME: "1500ms" };
  const cli = startCli(["serve", "--port", "0"], { env });
  return { ...cli, url: (await cli.printed("stdout", /ws:.*\n/)).trim() };
}

/** Calls and a two-way stream in one room, each numbered, until `stop`. */
async function startTraffic(url, room) {
  const token = await createToken({ secret, room, call: ["*"], host: ["*"] });
  const seen = { ran: [], answered: [], read: [], echoed: [] };
  const once = tool({
    run({ n }) {
      seen.ran.push(n);
      return n;
    },
  });
  const echo = tool({
    input: stream("json"),
    output: stream("json"),
    async *run(items) {
      for await (const n of items) {
        seen.read.push(n);
        yield n;
      }
    },
  });
  await (await enter(`${url}/rooms/${room}`, { token })).host(toolkit({ name: "k", tools: { once, echo } }));
  const caller = await enter(`${url}/rooms/${room}`, { token });
  let stopped = false;
  const sent = { calls: 0, items: 0 };
  async function* numbers() {
    for (; !stopped; await delay(5)) yield sent.items++;
  }
  const calling = upTo(3).map(async () => {
    for (; !stopped; await delay(5)) seen.answered.push(await caller.call("k.once", { n: sent.calls++ }));
  });
  const streaming = (async () => {
    for await (const n of caller.stream("k.echo", numbers())) seen.echoed.push(n);
  })();
  const all = Promise.all([...calling, streaming]);
  all.catch(() => {});
  return {
    /** Resolves when calls and items that were sent from now on have come back. */
    async flows() {
      const { calls, items } = sent;
      const flowing = until(() =>
        expect(seen.answered.length > calls + 10 && seen.echoed.length > items + 10).toBe(true),
      );
      await Promise.race([flowing, all]);
    },
    async stop() {
      stopped = true;
      await all;
      for (const calls of [seen.ran, seen.answered]) expect(calls.toSorted((a, b) => a - b)).toEqual(upTo(sent.calls));
      for (const items of [seen.read, seen.echoed]) expect(items).toEqual(upTo(sent.items));
    },
  };
}

test("three nodes lose and repeat nothing through a rolling restart, a killed owner and an emptied Redis", async () => {
  const redis = await startRedis();
  const nodes = await Promise.all(upTo(3).map(() => startNode(redis)));
  let turn = 0;
  // It checks no health, so it goes on sending connections to a node that is gone.
  const proxy = await startProxy(() => nodes[turn++ % nodes.length].url);
  onTestFinished(proxy.close);
  const traffic = await Promise.all(ROOMS.map((room) => startTraffic(proxy.url, room)));
  const flows = () => Promise.all(traffic.map((each) => each.flows()));
  const ownerOf = async (room) => {
    const [id] = String(await redis.command("GET", `toolroom:v1:room:${room}`)).split(" ");
    const record = await redis.command("HGET", "toolroom:v1:nodes", id);
    return nodes.findIndex(({ url }) => record.includes(`${url.replace("ws", "http")}"`));
  };
  await flows();

  let moved = 0;
  for (const [index, node] of nodes.entries()) {
    node.child.kill("SIGTERM");
    const { status, stderr } = await node.ended;
    expect([status, stderr]).toEqual([0, expect.stringMatching(/Drained: \d rooms? handed on\./)]);
    moved += Number(/Drained: (\d)/.exec(stderr)[1]);
    [nodes[index]] = await Promise.all([startNode(redis), flows()]);
  }
  expect(moved).toBeGreaterThanOrEqual(ROOMS.length);

  const owner = await until(() => ownerOf("a"));
  nodes[owner].child.kill("SIGKILL");
  await nodes[owner].ended;
  await flows();
  nodes[owner] = await startNode(redis);

  await redis.stop();
  await Promise.all(nodes.map((node) => node.printed("stderr", /is down/)));
  await flows();
  await redis.start();
  await Promise.all(nodes.map((node) => node.printed("stderr", /is back/)));
  await flows();
  for (const room of ROOMS) expect(await ownerOf(room)).not.toBe(-1);
  traffic.push(await startTraffic(proxy.url, "new"));
  await flows();

  await Promise.all(traffic.map((each) => each.stop()));
}, 120_000);
