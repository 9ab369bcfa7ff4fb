// What the clients and the server hold: bounded after every tick, and nothing at the end.
import type { Budget } from "../../protocol/flow/budget.js";
import { CallEndpoint } from "../../protocol/flow/call-endpoint.js";
import type { Clock } from "../../protocol/primitives/clock.js";
import { KiB } from "../../protocol/values/limits.js";
import { INITIAL_CREDIT } from "../../protocol/wire/frames.js";
import { Caller } from "../../src/call/caller.js";
import type { Host } from "../../src/host/host.js";
import { Membership } from "../../src/room/membership.js";
import type { Client } from "./client.js";
import type { World } from "./world.js";

/** A call's waiting `open`, `credit`, `status` and `close` at the server. */
const SIGNAL_BYTES = 4 * KiB;

// A room shows none of its insides, so its parts are noted when they are first used, under their machine's clock.
const hosts = new WeakMap<Clock, Host>();
const budgets = new WeakMap<Clock, Budget>();
const receivers = new WeakMap<Clock, Set<CallEndpoint>>();

function spy(owner: { prototype: object }, method: string, seen: (self) => void): void {
  const original = owner.prototype[method];
  owner.prototype[method] = function (...given) {
    seen(this);
    return original.apply(this, given);
  };
}
spy(Membership, "settled", ({ host }) => host && hosts.set(host.context.resources.clock, host));
spy(Caller, "place", ({ resources }) => budgets.set(resources.clock, resources.budget));
spy(CallEndpoint, "receive", (end) => {
  const { clock } = end.resources;
  if (end.inbox.limit > INITIAL_CREDIT) receivers.set(clock, (receivers.get(clock) ?? new Set()).add(end));
});

export const hostOf = (client: Client) => hosts.get(client.machine.clock);
const budgetOf = (client: Client) => budgets.get(client.machine.clock) ?? hostOf(client)?.context.resources.budget;

/** The contents of the keyed calls that are made for jobs, at both ends: a participant may call itself. */
function jobCallBytes({ jobs }: World): number {
  let bytes = 0;
  for (const { plan, uses } of jobs.values()) {
    const calls = uses.filter(({ how }) => how === "call").length;
    if (calls > 0) bytes += 2 * calls * (plan.input.sizes[0] + plan.output.sizes[0] + SIGNAL_BYTES);
  }
  return bytes;
}

/** Beyond its budget, a participant may hold one content in each direction of each call that it holds. */
function allowance(world: World, client: Client): number {
  const serves = !hostOf(client)?.calls().next().done;
  let bytes = jobCallBytes(world);
  for (const { caller, host, input, output, end } of world.records.values()) {
    if (caller === client && end === Infinity) bytes += input.largest + output.largest;
    if (host === client ? serves : !host && client.plan) bytes += input.largest + output.largest;
  }
  return bytes;
}

/** What has arrived and waits for its reader, beyond the initial credit and one content of each call. */
function unread(world: World, client: Client): number {
  const ends = receivers.get(client.machine.clock);
  let bytes = 0;
  for (const end of ends ?? []) {
    const record = world.records.get((end.options ?? end.execution).meta?.id);
    const flow = end.options ? record?.output : record?.input;
    if (flow?.state !== "open" || end.failure || end.over) ends?.delete(end);
    else bytes += Math.max(0, end.inbox.received - flow.readBytes - INITIAL_CREDIT - flow.largest);
  }
  return bytes;
}

export function checkMemory(world: World): void {
  for (const client of world.clients) {
    const budget = budgetOf(client);
    if (budget && budget.used > budget.total && budget.used > budget.total + allowance(world, client))
      world.fail("memory", `${client.name} holds ${budget.used} bytes on a budget of ${budget.total}.`);
    // The budget bounds memory only if all that is held is charged to it.
    const uncharged = budget ? unread(world, client) - (budget.used - budget.kept) : 0;
    if (uncharged > 0) world.fail("memory", `${client.name} holds ${uncharged} unread bytes outside its budget.`);
  }
  // The server queues only what the receiver has given credit for.
  for (const room of world.server.switch.rooms.values()) {
    for (const { queuedBytes, member } of room.sessions.values()) {
      if (queuedBytes === 0) continue;
      const client = world.clients.find(({ room }) => room?.self.id === member.id);
      if (!client) continue;
      const credit = (budgetOf(client)?.total ?? 0) + world.records.size * (INITIAL_CREDIT + SIGNAL_BYTES);
      const largest = [...world.records.values()].reduce(
        (sum, { input, output }) => sum + input.largest + output.largest,
        0,
      );
      if (queuedBytes < 0 || queuedBytes > credit + largest + jobCallBytes(world))
        world.fail("memory", `The server queues ${queuedBytes} bytes for ${client.name}.`);
    }
  }
}

/** A service that has sent `done` may forget its room. If that frame was lost with the host's link, nobody is left to say so. */
export function holdsForForgottenRoom({ clients, scenario }: World): boolean {
  const calls = clients.flatMap((client) => [...(hostOf(client)?.calls() ?? [])]);
  return calls.some(({ state, caller, partedAt }) => {
    const sleeps = clients.find(({ room }) => room?.self.id === caller.participant.id)?.forgottenSleeps ?? [];
    return (
      state === "answered" && sleeps.some(({ start, end }) => start < partedAt && partedAt < end + scenario.window)
    );
  });
}

/** The first thing that is still held for a call or a run. */
export function heldForCalls(world: World): string | undefined {
  for (const client of world.clients) {
    if (client.machine.state === "dead") continue;
    for (const call of hostOf(client)?.calls() ?? []) return `${client.name} holds #${call.number}, ${call.state}`;
    for (const { id, state } of hostOf(client)?.runs?.calls.values() ?? [])
      return `${client.name} holds run ${id}, ${state}`;
    const used = budgetOf(client)?.used;
    if (used) return `${client.name} has ${used} bytes of its budget in use`;
  }
  for (const room of world.server.switch.rooms.values()) {
    for (const { member, hosts, openCalls, queuedBytes, servesFor } of room.sessions.values()) {
      const pairs = [...(hosts?.values() ?? [])];
      const routes = pairs.reduce((sum, pair) => sum + pair.routes.size + pair.admitting + Math.abs(pair.serving), 0);
      if (routes || openCalls || queuedBytes || servesFor?.size) {
        const held = JSON.stringify({ routes, openCalls, queuedBytes, servesFor: servesFor?.size });
        return `the server holds ${held} for ${member.principal.identity.name}`;
      }
    }
  }
  return undefined;
}

/** The first tool or generator that has not been ended. */
export function stillRunning(world: World): string | undefined {
  for (const { plan, host, running, input, output } of world.records.values()) {
    if (running && host?.machine.state !== "dead") return `the tool of call ${plan.id} is running`;
    if ([input, output].some(({ producer }) => producer && producer.state !== "dead"))
      return `a generator of call ${plan.id} was not ended`;
  }
  for (const { plan, entries } of world.jobs.values()) {
    if (entries.some(({ running, host }) => running && host.machine.state !== "dead"))
      return `the tool of job ${plan.id} is running`;
  }
  return undefined;
}

/** The first thing that outlives the room. */
export function heldAfterClose({ clients, server }: World): string | undefined {
  for (const { name, machine } of [...clients, { name: "the server", machine: server.machine }]) {
    // The keeper's one timer sweeps the store.
    const allowed = machine === server.machine && server.keeper ? 1 : 0;
    if (machine.state !== "dead" && machine.timers > allowed) return `${name} has ${machine.timers} timers`;
  }
  const { rooms, shared } = server.switch;
  const held = {
    rooms: rooms.size,
    members: shared.members,
    bytes: shared.bytes,
    keptRooms: [...(server.keeper?.rooms() ?? [])].length,
  };
  return Object.values(held).some(Boolean) ? `the server holds ${JSON.stringify(held)}` : undefined;
}
