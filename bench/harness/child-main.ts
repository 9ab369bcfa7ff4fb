// The program of every child: it loads one file of roles/, and runs its functions when the parent asks.
import { setTimeout as sleep } from "node:timers/promises";
import type { Memory } from "./usage.js";

export type Question = { id: number; name: string; args: unknown[] };
export type Answer = { id: number; result?: unknown; error?: string };

function cpu(): number {
  const { user, system } = process.cpuUsage();
  return user + system;
}

async function memory(): Promise<Memory> {
  // Buffers are freed in the background, after the collection that finds them dead.
  for (let pass = 0; pass < 3; pass++) {
    globalThis.gc?.();
    await sleep(20);
  }
  const { rss, heapUsed, external } = process.memoryUsage();
  return { rss, live: heapUsed + external };
}

const role = import(`../roles/${process.argv[2]}.js`);
const answer = (message: Answer): unknown => process.connected && process.send?.(message);

// Also what ends a child whose parent was killed. An orderly exit is what writes a CPU profile.
process.on("disconnect", () => process.exit());
process.on("message", async ({ id, name, args }: Question) => {
  try {
    answer({ id, result: await { cpu, memory, ...(await role) }[name](...args) });
  } catch (error) {
    answer({ id, error: error instanceof Error ? error.message : String(error) });
  }
});
