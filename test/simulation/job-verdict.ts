// Judges how each run ended, and each use of a job. As with calls, something that really happened must account for every error.
import type { ToolError } from "../../protocol/values/errors.js";
import type { Client } from "./client.js";
import type { Job, SyncedRun, Use } from "./job-ledger.js";
import { longestParting, type Span } from "./partings.js";
import { leftDuring, storeFailed, tightLimits, unknownToNewcomer, wasReplaced } from "./verdict.js";
import type { World } from "./world.js";

/** How often a run is started at most: once, and after each of five handovers. */
const MAX_ATTEMPTS = 6;

function parted({ scenario }: World, clients: Pick<Client, "faults" | "links">[], during: Span): boolean {
  return !scenario.storm && longestParting(scenario, clients, during) >= scenario.window;
}

const withdrew = ({ withdrawals }: Client, by: number): boolean => withdrawals.some(({ start }) => start <= by);

/** A host keeps its runs for as long as there is no server, so that time excuses nothing. */
function lostItsRuns(world: World, host: Client, by: number): boolean {
  const faults = host.faults.filter((span) => !world.downtimes.includes(span));
  return withdrew(host, by) || parted(world, [{ faults, links: host.links }], { start: 0, end: by });
}

/** The host that had a call's key may have gone, with the outcome. */
function keyMayBeLost(world: World, { plan }: Job, end: number): boolean {
  const gone = (host: Client): boolean => withdrew(host, end) || parted(world, [host], { start: 0, end });
  return plan.asks.some(({ how }) => how === "call") && world.hostsOf(plan.host.toolkit).some(gone);
}

/**
 * A call took the key and ended before its tool was entered. The key is free again, but whoever was sent to that call's
 * host in between finds no outcome there.
 */
function callGaveKeyBack({ uses, entries }: Job, by: number): boolean {
  const ranAsCall = entries.some(({ runId, time }) => !runId && time <= by);
  return !ranAsCall && uses.some(({ how, error, end }) => how === "call" && error && end <= by);
}

/** A run that waited for an absent host learns only there that a call has run under its key, and is not stored anew. */
function repeatsACall({ job: { entries }, stored }: SyncedRun): boolean {
  const onlyCallsRan = entries.length > 0 && entries.every(({ runId }) => !runId);
  return stored.repeatsCall || (stored.placement.hostWasAbsent && onlyCallsRan);
}

function endingOf(world: World, { job, stored, since }: SyncedRun): string | undefined {
  const { plan } = job;
  const { error, output, attempts, attempt, checkpoint } = stored;
  if (!error) return output.item === plan.output.sizes.length && plan.output.throwAt === undefined ? "done" : undefined;
  if (error.code === "planned" && output.item === plan.output.throwAt) return "the tool threw";
  if (error.code === "cancelled" && job.cancelled) return "cancelled";
  if (error.code === "timeout" && plan.asks.some(({ startTimeout }) => startTimeout === stored.startTimeout))
    return "not started in time";
  if (error.code !== "lost") return undefined;
  if (repeatsACall({ job, stored })) {
    if (callGaveKeyBack(job, since)) return "its call never started";
    const late = plan.asks.some(({ startTimeout }) => startTimeout === stored.startTimeout);
    return late || keyMayBeLost(world, job, since) ? "its call's outcome was lost" : undefined;
  }
  const addresses = new Set(job.runs.map(({ stored }) => JSON.stringify(stored.placement.to)));
  if (stored.placement.hostWasAbsent && attempts === 0 && addresses.size > 1) return "its key had another run";
  const host = world.clients.find(({ room }) => room?.self.id === attempt?.host.id);
  const mayGoOn = checkpoint || job.checkpointed || (plan.idempotent && output.item === 0);
  if (host && lostItsRuns(world, host, since) && (!mayGoOn || attempts >= MAX_ATTEMPTS)) return "lost with its host";
  return undefined;
}

function judgeRun(world: World, run: SyncedRun): void {
  const { job, stored } = run;
  const { id, state, error, output, attempts, repeatsCall } = stored;
  if (state === "uploading") return;
  const told = `Job ${job.plan.id} is ${state} with ${output.item} items (${JSON.stringify(error)})`;
  const entries = job.entries.filter(({ runId }) => runId === id).length;
  const ending = endingOf(world, run);
  if (ending) world.count(`run: ${ending}`);
  else world.fail("kept", `${told}, and nothing accounts for that.`);
  if (entries > attempts) world.fail("starts once", `${told} after ${attempts} attempts, but ran ${entries} times.`);
  const ran = repeatsCall ? job.entries.length > 0 && error?.code !== "cancelled" : entries > 0;
  if (ran && error && (error.started ?? "no") === "no") world.fail("started", `${told}, but it ran.`);
  if (entries > 0 && job.seen.length > output.item) world.fail("same output", `${told}, but more were read.`);
}

/** Whether the use was given the error of its run, after all of that run's items. */
function gotRunsError({ runs }: Job, { runId, item }: Use, { code, message }: ToolError): boolean {
  return runs.some(
    ({ stored: { id, error, output } }) =>
      (runId ?? id) === id && error?.code === code && error.message === message && item >= output.item,
  );
}

/** Why the use was allowed to end with that error. */
function causeOf(world: World, job: Job, use: Use, error: ToolError): string | undefined {
  const { plan } = job;
  const { how, client, end } = use;
  const { code, message, started } = error;
  const among = (...codes: string[]): boolean => codes.includes(code);
  if (how !== "start" && how !== "cancel" && gotRunsError(job, use, error)) return "the run's error";
  if (code === "cancelled" && use.aborted) return "aborted";
  if (among("cancelled", "unavailable", "lost") && leftDuring(client, use)) return "its user left";
  if (among("unavailable", "lost") && /store/.test(message) && storeFailed(world, use)) return "the store failed";
  // A reader waits for the server for as long as it takes.
  if (how === "read") return undefined;
  if (among("lost", "unavailable") && parted(world, [client], use)) return "parted past the window";
  if (how === "cancel") return undefined;
  const hosts = world.hostsOf(plan.host.toolkit);
  if (code === "planned" && how !== "start" && plan.output.throwAt === 0) return "the tool threw";
  if (code === "invalid_input" && plan.input.throwAt !== undefined) return "the input threw";
  if (code === "overloaded" && started === "no" && tightLimits(world).some((name) => message.includes(name)))
    return "over a limit";
  if (code === "ambiguous" && wasReplaced(world, plan.host.toolkit)) return "two hosts";
  if (code === "lost" && keyMayBeLost(world, job, end)) return "its key's outcome was lost";
  const missing = (host: Client): boolean => withdrew(host, end) || parted(world, [host, client], use);
  if ((among("not_found") || (among("lost", "unavailable") && how === "call")) && hosts.some(missing)) return "no host";
  if (code === "not_found" && unknownToNewcomer(world, client, hosts, use)) return "no host";
  const mayMissRefusal = how === "call" && tightLimits(world).length > 0;
  if (code === "lost" && mayMissRefusal && /no longer holds it/.test(message)) return "missed its refusal";
  return undefined;
}

function judgeUse(world: World, job: Job, use: Use): void {
  const { id, keyed, output } = job.plan;
  const { how, client, error, complete, item, end } = use;
  const what = `${client.name}'s ${how} ${job.uses.indexOf(use) + 1} of job ${id}`;
  if (end === Infinity) {
    if (client.machine.state !== "dead") world.fail("ends", `${what} never ended.`);
  } else if (error) {
    const told = `${what} ended ${error.code}, started "${error.started}" (${error.message})`;
    const cause = causeOf(world, job, use, error);
    if (cause) world.count(`use: ${cause}`);
    else world.fail(how === "read" ? "kept" : "exactly once", `${told}, and nothing accounts for that.`);
    if (how === "start" && !keyed && error.started === "no" && job.entries.length > 0)
      world.fail("started", `${told}, but it ran.`);
  } else if (complete && (item < output.sizes.length || output.throwAt !== undefined))
    world.fail("cut short", `${what} looked complete after ${item} of ${output.sizes.length} items.`);
  else world.count(`use: ${how} ok`);
}

/** Call when nothing more can run. */
export function judgeJob(world: World, job: Job): void {
  for (const run of job.runs) judgeRun(world, run);
  for (const use of job.uses) judgeUse(world, job, use);
  if (!job.plan.keyed && job.runs.length > 1) world.fail("starts once", `Job ${job.plan.id} became several runs.`);
}
