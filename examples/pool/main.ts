// Three processes host one toolkit as a pool. One is killed at work, and the others take over its jobs.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { connect } from "toolroom";
import { createServer } from "toolroom/server";
import primes from "./primes.js";

const JOBS = 60;
const NUMBERS_A_JOB = 50_000;
const AT_ONCE = 6;

const server = await createServer({ port: 0 });
const url = server.roomUrl("pool");

// Each is `npx toolroom host primes.ts --pool --url …`, which could run on any machine.
const beside = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const workers = ["worker-1", "worker-2", "worker-3"].map((name) => {
  const args = [beside("../../dist/cli.js"), "host", beside("primes.ts"), "--pool", "--name", name, "--url", url];
  return { name, jobs: 0, child: spawn(process.execPath, args, { stdio: ["ignore", "ignore", "inherit"] }) };
});
process.on("exit", () => {
  for (const { child } of workers) child.kill("SIGKILL");
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

// A worker that vanishes may come back, so its calls wait for it: 30 seconds by default, and here 3.
const room = await connect(url, { name: "boss", resumeWindow: 3000 });
await Promise.all(workers.map(({ name }) => room.waitFor("primes", { to: { name }, timeout: 60_000 })));
const { count } = room.toolkit(primes, { retry: { attempts: 5 } });

let [next, finished, total] = [0, 0, 0];
async function work(): Promise<void> {
  while (next < JOBS) {
    const from = NUMBERS_A_JOB * next++;
    const result = await count({ from, to: from + NUMBERS_A_JOB });
    total += result.count;
    for (const worker of workers) if (worker.child.pid === result.worker) worker.jobs++;
    if (++finished !== JOBS / 3) continue;
    workers[0]?.child.kill("SIGKILL");
    console.log(`Killed worker-1 after ${finished} of ${JOBS} jobs.`);
  }
}
await Promise.all(Array.from({ length: AT_ONCE }, work));

for (const { name, jobs } of workers) console.log(`${name} did ${jobs} jobs.`);
console.log(`There are ${total} primes below ${JOBS * NUMBERS_A_JOB}.`);
await room.close();
process.exit();
