// The user's code that asks for jobs, reads their runs and cancels them, through the public interface.
import { isToolError, type Room, ToolError } from "../../src/index.js";
import type { Client } from "./client.js";
import type { Job, Use } from "./job-ledger.js";
import type { AskPlan, ReaderPlan } from "./job-plan.js";
import type { World } from "./world.js";

/** Does something later as whoever then has that place, if it is in the room. */
function later(world: World, ms: number, index: number, action: (client: Client) => unknown): void {
  world.busy(ms);
  world.dueAt = Math.max(world.dueAt, world.loop.time + ms);
  world.loop.after(ms, () => {
    const client = world.clientAt(index);
    client.machine.after(0, () => client.room && !client.departure && world.phase !== "closing" && action(client));
  });
}

async function record(
  world: World,
  job: Job,
  given: Pick<Use, "how" | "client" | "runId"> & { item?: number },
  action: (use: Use, room: Room) => Promise<unknown>,
): Promise<Use> {
  const use: Use = { item: 0, ...given, start: world.loop.time, end: Infinity };
  const what = `${use.client.name}'s ${use.how} ${job.uses.push(use)} of job ${job.plan.id}`;
  world.note(`${what} begins`);
  try {
    await action(use, use.client.room as Room);
  } catch (error) {
    if (isToolError(error)) use.error = error;
    else world.fail("ends", `${what} threw what is no ToolError: ${error.stack}`);
  }
  use.end = world.loop.time;
  world.busy();
  const { error } = use;
  world.note(`${what} ends: ${error ? `${error.code}, started ${error.started}: ${error.message}` : "ok"}`);
  return use;
}

function abortLater(use: Use, ms: number | undefined, onAbort?: () => void): AbortSignal | undefined {
  if (ms === undefined) return undefined;
  const controller = new AbortController();
  use.client.machine.after(ms, () => {
    if (use.end < Infinity) return;
    use.aborted = true;
    onAbort?.();
    controller.abort("enough");
  });
  return controller.signal;
}

async function* inputOf(world: World, job: Job, { machine }: Client): AsyncGenerator<string> {
  const { sizes, pace, throwAt } = job.plan.input;
  for (let index = 0; ; index++) {
    world.busy(pace);
    if (pace !== undefined) await machine.pause(pace);
    if (index === throwAt) throw new ToolError("planned", "The producer threw.");
    if (index === sizes.length) return;
    yield job.input(index);
  }
}

async function consume(world: World, job: Job, use: Use, items, plan: Partial<ReaderPlan> = {}): Promise<void> {
  const { machine } = use.client;
  let count = 0;
  for await (const value of items) {
    job.take(use.item++, value);
    if (++count === plan.leaveAfter) return;
    if (plan.stalls && count === 1) {
      use.stalled = true;
      await new Promise<void>((resolve) => world.atLull(() => machine.after(0, resolve)));
    } else if (plan.pace) {
      world.busy(plan.pace);
      await machine.pause(plan.pace);
    }
  }
  use.complete = true;
}

export function read(world: World, job: Job, client: Client, runId: string, plan: Partial<ReaderPlan>): Promise<Use> {
  const { from = 0, followsStatus, abortAfter } = plan;
  return record(world, job, { how: "read", client, runId, item: from }, async (use, room) => {
    const options = { signal: abortLater(use, abortAfter), onStatus: followsStatus ? () => {} : undefined };
    const run = room.run(runId);
    const single = !job.plan.output.stream && from === 0;
    await consume(world, job, use, single ? [await run.result(options)] : run.stream({ from, ...options }), plan);
  });
}

function cancel(world: World, job: Job, client: Client, runId: string): Promise<Use> {
  job.cancelled = true;
  return record(world, job, { how: "cancel", client, runId }, async (_, room) => {
    await room.run(runId).cancel();
    if (world.runs.get(runId)?.stored.endedAt === undefined)
      world.fail("kept", `The cancel of job ${job.plan.id} resolved before the store had its end.`);
  });
}

export function ask(world: World, job: Job, client: Client, plan: Omit<AskPlan, "at" | "client">): Promise<Use> {
  const { id, host, addressed, keyed, input, output } = job.plan;
  const { how, wait, startTimeout, cancelAfter, readers } = plan;
  const given = input.stream ? inputOf(world, job, client) : job.input(0);
  const { name } = world.clients[host.client];
  const tos = [addressed ? { name } : undefined, { name }, { name, subject: "team" }];
  const common = {
    meta: { job: id },
    key: keyed ? `job ${id}` : undefined,
    // Outside a pool, each client names a key's host in a way of its own.
    to: tos[keyed && !host.pool && !host.service ? client.index % tos.length : 0],
  };
  return record(world, job, { how, client }, async (use, room) => {
    if (how !== "start") {
      const signal = abortLater(use, cancelAfter, () => {
        job.cancelled ||= how === "background";
      });
      const options = { ...common, signal, background: how === "background", idleTimeout: Infinity };
      const items = output.stream ? room.stream(job.name, given, options) : [await room.call(job.name, given, options)];
      return consume(world, job, use, items);
    }
    const { id: runId } = await room.start(job.name, given, { ...common, wait, startTimeout });
    use.runId = runId;
    if ((world.runs.get(runId)?.stored.state ?? "uploading") === "uploading")
      world.fail("kept", `The start of job ${id} resolved before the store had the run.`);
    for (const reader of readers)
      later(world, reader.after, reader.client, (by) => read(world, job, by, runId, reader));
    if (cancelAfter !== undefined) later(world, cancelAfter, client.index, (by) => cancel(world, job, by, runId));
  });
}

export function scheduleJobs(world: World): void {
  for (const job of world.jobs.values()) {
    for (const plan of job.plan.asks) later(world, plan.at, plan.client, (client) => ask(world, job, client, plan));
  }
}
