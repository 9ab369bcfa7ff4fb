// Plays one seed of the simulation: the real client, switch and keeper on a virtual clock and network.
//
// A seed decides everything: two to four participants, their limits and link speeds, up to 30 calls of every shape with calls
// nested in them, up to 12 runs or keys, and the faults. Every third seed has a server without a keeper, like one of an
// earlier release. In another third the hosts are services, whose room sleeps and is forgotten at the earliest moment.
// Runs have single and streamed inputs and outputs, with items of up to 600 KiB, and some make checkpoints. Their readers
// come and go at any position. A key is used several times from any participant: by `start`, by a background call and by a
// plain call.
//
// The faults:
// - The network cuts between any two frames, leaves links half open or one-way, lags, goes down, and has storms that cut
//   every connection.
// - The server is killed, replaced or frozen.
// - The store is slow, fails single reads and writes or is down, and loses what was not synced at a kill. A failed write
//   may have happened.
// - A participant sleeps, goes through the back button, updates or withdraws a toolkit, joins a pool late, leaves, crashes
//   or is replaced by a new process.
// - A call or a run is cancelled, times out or is refused. Readers and producers are slow, stall, leave or throw.
//
// Memory is checked after every tick. Each call and run must succeed, unless something in the seed accounts for the very
// error that it got, and must end while stalled readers are still stalling. When the faults are over, every run is read
// again from its beginning and every key is used once more. At the end no call, run, route, timer or byte of budget may be
// left. broken-rules.test.ts shows that these checks catch faults of the real code.
//
// What it leaves out:
// - Real sockets, signed tokens, browsers and gateways. Random cuts also miss narrow races, so test/faults and test/wire
//   stage those over real sockets, and test/browser/lifecycle.test.ts has a page's life.
// - The heap. Its memory is the product's own count of bytes, checked against what was sent and read.
// - SQLite and Redis. Its store is the one in memory, behind delays.
// - A second room or node, approvals, and runs that make nested calls or are started on another's behalf.
// - Links that are too slow for a handshake to fit in one pause between tries.
// - Storms that meet runs with large contents, since a piece of a run is sent again whole after a cut.
// - Idle slots while a fault is near.
import { backoffCap, DONE_DELAY, giveUpAfter } from "../../protocol/flow/timing.js";
import { DEFAULT_SERVER_LIMITS } from "../../protocol/values/limits.js";
import { STORE_RETRY } from "../../src/runs/live-runs.js";
import { waitsForOthers } from "./call-plan.js";
import { scheduleFaults } from "./faults.js";
import { watchSlots } from "./free-slots.js";
import { checkMemory, heldAfterClose, heldForCalls, holdsForForgottenRoom, stillRunning } from "./holdings.js";
import { lastRightfulWait, readEverything, unfinished, unfinishedAmidFaults } from "./job-progress.js";
import { scheduleJobs } from "./job-users.js";
import { judgeJob } from "./job-verdict.js";
import { longestParting } from "./partings.js";
import { Random } from "./random.js";
import { meetingTime, planScenario, type Scenario, withServices } from "./scenario.js";
import { makeCall } from "./tools.js";
import { judge } from "./verdict.js";
import { overhearRefusals } from "./wiretap.js";
import { type Rule, type Violation, World } from "./world.js";

/** How long one that has never joined waits for a dial that hangs, whatever its window. */
const FIRST_DIAL_TIMEOUT = 10_000;

export interface Played {
  readonly seed: number;
  readonly scenario: Scenario;
  readonly violation: Violation | undefined;
  readonly counts: Record<string, number>;
  readonly ticks: number;
  readonly trace: string[] | undefined;
}

/** Runs until `lacks` names nothing. If the deadline comes first, that breaks `rule`. */
async function until(world: World, rule: Rule, lacks: () => string | false | undefined, deadline: () => number) {
  if (world.violation || (await world.loop.run(() => Boolean(world.violation) || !lacks(), deadline))) return;
  world.fail(rule, `Nothing more happens, and ${lacks()}.`);
}

const pass = (world: World, ms: number): Promise<boolean> =>
  world.loop.run(() => Boolean(world.violation), within(world, ms));

function within({ loop }: World, ms: number): () => number {
  const deadline = loop.time + ms;
  return () => deadline;
}

/** Longer than it takes to notice a silent link and then wait out the window. */
const stuck = (world: World) => () =>
  world.busyUntil +
  2 * giveUpAfter(world.scenario.window) +
  (world.clients.some(({ room }) => !room) ? FIRST_DIAL_TIMEOUT : 0);

async function joinAll(world: World): Promise<void> {
  let joining = world.clients.length;
  for (const client of world.clients) void client.join().then(() => joining--);
  await until(world, "progress", () => joining > 0 && "not everyone has joined", stuck(world));
  await pass(world, meetingTime(world.scenario));
}

async function makeCalls(world: World): Promise<void> {
  const { scenario, clients, records } = world;
  world.phase = "faults";
  scheduleFaults(world);
  scheduleJobs(world);
  for (const client of clients) {
    const after = client.plan?.joinsAfter;
    if (after === undefined) continue;
    // Until then it is like a host that has withdrawn its toolkit.
    client.withdrawals.push({ start: world.loop.time, end: world.loop.time });
    world.busy(after);
    client.machine.after(after, () => void client.host());
  }
  if (scenario.storm) world.loop.after(0, () => clients[scenario.storm?.client as number].cut(true, true));
  for (const plan of scenario.calls) {
    const caller = clients[plan.caller as number];
    world.busy(plan.at);
    caller.machine.after(plan.at, () => void makeCall(world, caller, plan, caller.room));
  }
  const open = (plans: Scenario["calls"]) => () => {
    const plan = plans.find(
      ({ id, caller }) => (records.get(id)?.end ?? Infinity) === Infinity && clients[caller].machine.state !== "dead",
    );
    return plan && `call ${plan.id} has not ended`;
  };
  // Stalled readers, lasting outages and storms are all still going on, and must hold up no other call.
  const unstalled = open(scenario.calls.filter((plan) => !waitsForOthers(plan)));
  await until(world, "progress", () => unstalled() ?? unfinishedAmidFaults(world), stuck(world));
  const waiting = world.lull ?? [];
  world.lull = undefined;
  for (const action of waiting) action();
  await until(world, "ends", open(scenario.calls), stuck(world));
  // Faults may still fall on the last `done`.
  await pass(world, DONE_DELAY + 2 * scenario.latency);
}

/** Gives every toolkit its hosts back. All runs must then end, and be there for a new reader. */
async function finishJobs(world: World): Promise<void> {
  const hosts = () => world.scenario.hosts.map(({ client }) => world.clientAt(client));
  // A user's step that a sleep has put off may still be to come.
  // So may a request on the lagging link of one that has left.
  const ends = world.clients.flatMap(({ faults }) => faults.map(({ end }) => end)).filter(Number.isFinite);
  await pass(world, Math.max(0, ...ends.map((end) => end - world.loop.time)) + meetingTime(world.scenario));
  world.busy();
  for (const host of hosts()) {
    if (host.departure) world.replace(host);
    else void host.host();
  }
  world.busy(world.storeDownUntil - world.loop.time);
  const deadline = () => Math.max(stuck(world)(), lastRightfulWait(world));
  const missing = () => hosts().some(({ hosted }) => !hosted) && "a host is not back";
  await until(world, "progress", () => missing() || unfinished(world), deadline);
  if (!world.violation) readEverything(world);
  await until(world, "progress", () => unfinished(world), deadline);
}

async function calmDown(world: World): Promise<void> {
  const { scenario, loop } = world;
  world.phase = "calm";
  const staying = () => world.clients.filter(({ departure }) => !departure);
  const away = () => {
    const client = staying().find(
      ({ room, faults }) => room?.status !== "connected" || faults.some(({ end }) => end > loop.time),
    );
    return client && `${client.name} is not back`;
  };
  await until(world, "progress", away, stuck(world));
  if (world.jobs.size > 0) await finishJobs(world);
  // A run whose end was stored in a write that seemed to fail is held until the store says so.
  if (world.storeDownUntil > loop.time) await pass(world, world.storeDownUntil - loop.time + STORE_RETRY);
  world.busy();
  // Only a call whose caller is gone, or was given up for gone, may be held until the window has run out.
  const lingers =
    world.clients.some(({ departure, hiddenAt }) => departure || hiddenAt.length > 0) ||
    holdsForForgottenRoom(world) ||
    longestParting(scenario, world.clients, { start: 0, end: Infinity }) >= scenario.window;
  const soon = within(world, backoffCap(scenario.window) + 2 * meetingTime(scenario) + DONE_DELAY);
  await until(world, "left held", () => heldForCalls(world), lingers ? stuck(world) : soon);
  await until(world, "left held", () => stillRunning(world) ?? heldForCalls(world), stuck(world));
}

async function closeAll(world: World): Promise<void> {
  world.phase = "closing";
  world.busy();
  const closing = new Set(world.clients.filter(({ machine }) => machine.state !== "dead"));
  for (const client of closing) {
    client.departure ??= { start: Infinity, end: Infinity };
    client.machine.after(0, () => client.room?.close().then(() => closing.delete(client)));
  }
  await until(world, "ends", () => closing.size > 0 && "a room has not closed", stuck(world));
  for (const { name, machine } of world.clients) {
    // One would keep a Node process from exiting.
    if (machine.state !== "dead" && machine.timers > 0) world.fail("left held", `${name} has a timer after close().`);
  }
  // The server may still have a half-open socket that never said hello.
  world.busy(DEFAULT_SERVER_LIMITS.helloTimeout);
  await until(world, "left held", () => heldAfterClose(world) ?? heldForCalls(world), stuck(world));
}

/** The ids of runs and of claims come from `crypto`, which no clock stands in for. Gives the function that restores it. */
function seedIds(seed: number): () => void {
  const random = new Random(~seed);
  const value = (bytes: Uint8Array): Uint8Array => {
    for (let at = 0; at < bytes.length; at++) bytes[at] = random.int(0, 255);
    return bytes;
  };
  Object.defineProperty(crypto, "getRandomValues", { value, configurable: true });
  return () => Reflect.deleteProperty(crypto, "getRandomValues");
}

/** Plays one seed. The same seed goes the same way, frame for frame. */
export async function simulate(seed: number, { traced = false } = {}): Promise<Played> {
  const random = new Random(seed);
  const scenario = planScenario(random.fork(), seed % 3 !== 0);
  if (scenario.keeper && seed % 2 === 0) withServices(new Random(-seed), scenario);
  const world = new World(scenario, random, traced);
  const checkSlots = watchSlots(world);
  world.loop.afterTick = () => {
    checkSlots?.();
    world.reclaim();
    checkMemory(world);
  };
  const threw = (error): void => world.fail("protocol", `Nobody caught: ${error?.stack ?? error}`);
  process.on("unhandledRejection", threw);
  const stopOverhearing = overhearRefusals(world);
  const stopSeeding = seedIds(seed);
  try {
    for (const phase of [joinAll, makeCalls, calmDown, closeAll]) if (!world.violation) await phase(world);
    if (!world.violation) for (const record of world.records.values()) judge(world, record);
    if (!world.violation) for (const job of world.jobs.values()) judgeJob(world, job);
  } catch (error) {
    threw(error);
  }
  // Node reports unhandled rejections only when its own loop turns.
  await new Promise(setImmediate);
  process.off("unhandledRejection", threw);
  stopOverhearing();
  stopSeeding();
  return {
    seed,
    scenario,
    violation: world.violation,
    counts: world.counts,
    ticks: world.loop.ticks,
    trace: world.trace,
  };
}

/** A traced seed, for reading. */
export function report({ seed, scenario, violation, trace = [] }: Played): string {
  const { calls, jobs, faults, ...setting } = scenario;
  const plan = [setting, ...calls, ...jobs, ...faults].map((part) => JSON.stringify(part));
  const verdict = violation ? `breaks "${violation.rule}": ${violation.message}` : "holds.";
  return [...plan, "", ...trace, "", `Seed ${seed} ${verdict}`].join("\n");
}
