// Plays many seeds of test/simulation over all cores, or replays one with its trace.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

const BATCH = 50;
const SHOWN_FAILURES = 30;
/** A batch takes well under a second. One that takes this long is in a loop that never gives the simulation a turn. */
const BATCH_TIMEOUT = 120_000;
/** With room for many seeds' garbage, a seed's objects die before a collection has to move them. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 192 };

async function readOptions() {
  const { Command, InvalidArgumentError } = await import("commander");
  const wholeNumber = (least) => (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to 999999999.`);
  };
  return new Command("npm run simulate --")
    .option("--count <n>", "how many seeds to play", wholeNumber(1), 100_000)
    .option("--first <seed>", "the first of them", wholeNumber(0), 1)
    .option("--jobs <n>", "how many threads play them", wholeNumber(1), availableParallelism())
    .option("--seed <seed>", "replay this one seed and print its trace", wholeNumber(0))
    .parse()
    .opts();
}

/** Node 20 does not run TypeScript, so the simulation and the source that it drives are bundled. */
async function bundle() {
  const { build } = await import("esbuild");
  const folder = mkdtempSync(join(tmpdir(), "toolroom-simulation-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  process.on("SIGINT", () => process.exit(130));
  const outfile = join(folder, "simulation.mjs");
  const entry = fileURLToPath(new URL("../test/simulation/simulate.ts", import.meta.url));
  await build({ entryPoints: [entry], outfile, bundle: true, platform: "node", format: "esm", sourcemap: "inline" });
  return pathToFileURL(outfile).href;
}

function addCounts(total, counts) {
  for (const [what, count] of Object.entries(counts)) total[what] = (total[what] ?? 0) + count;
}

async function playBatches() {
  const { simulate } = await import(workerData);
  // Most errors here are planned, and a replay has the stacks.
  Error.stackTraceLimit = 0;
  parentPort.on("message", async ({ from, to }) => {
    const result = { played: to - from, counts: {}, failures: [] };
    for (let seed = from; seed < to; seed++) {
      const { violation, counts } = await simulate(seed);
      addCounts(result.counts, counts);
      if (violation) result.failures.push({ seed, ...violation });
    }
    parentPort.postMessage(result);
  });
}

function runWorker(simulation, nextBatch, onResult) {
  const worker = new Worker(new URL(import.meta.url), { workerData: simulation, resourceLimits: RESOURCE_LIMITS });
  return new Promise((resolve, reject) => {
    let timer;
    const feed = () => {
      clearTimeout(timer);
      const batch = nextBatch();
      if (!batch) return resolve();
      const hung = () => reject(new Error(`One of the seeds ${batch.from} to ${batch.to - 1} never returns.`));
      timer = setTimeout(hung, BATCH_TIMEOUT).unref();
      worker.postMessage(batch);
    };
    worker.on("error", reject).on("message", (result) => {
      onResult(result);
      feed();
    });
    feed();
  }).finally(() => worker.terminate());
}

async function playMany(simulation, { first, count, jobs }) {
  const started = performance.now();
  const total = { played: 0, failed: 0, counts: {} };
  let from = first;
  const nextBatch = () => {
    const batch = { from, to: Math.min(from + BATCH, first + count) };
    from = batch.to;
    return batch.to > batch.from && batch;
  };
  const onResult = ({ played, counts, failures }) => {
    total.played += played;
    addCounts(total.counts, counts);
    for (const { seed, rule, message } of failures) {
      addCounts(total.counts, { [`BROKEN: ${rule}`]: 1 });
      if (++total.failed <= SHOWN_FAILURES) console.log(`Seed ${seed} breaks "${rule}": ${message}`);
    }
    if (total.played % 10_000 < played && total.played < count) console.log(`${total.played} seeds played`);
  };
  const threads = Math.min(jobs, Math.ceil(count / BATCH));
  await Promise.all(Array.from({ length: threads }, () => runWorker(simulation, nextBatch, onResult)));

  for (const what of Object.keys(total.counts).sort())
    console.log(`${String(total.counts[what]).padStart(9)}  ${what}`);
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  const { user, system } = process.cpuUsage();
  const rate = Math.round((total.played * 1e6) / (user + system));
  console.log(`${total.played} seeds from ${first} in ${seconds} s, ${rate} a second of CPU: ${total.failed} failed.`);
  if (total.failed > 0) console.log("Replay one with: npm run simulate -- --seed <seed>");
  return total.failed === 0;
}

async function replay(simulation, seed) {
  process.setSourceMapsEnabled(true);
  const { simulate, report } = await import(simulation);
  const run = await simulate(seed, { traced: true });
  console.log(report(run));
  return !run.violation;
}

if (isMainThread) {
  const options = await readOptions();
  const simulation = await bundle();
  const held = await (options.seed === undefined ? playMany(simulation, options) : replay(simulation, options.seed));
  process.exitCode = held ? 0 : 1;
} else await playBatches();
