// The store of the simulated servers. What is in the `MemoryStore` counts as synced, and outlasts every server. A server
// reaches it only after a delay on its own machine, so a kill loses the writes that were still on their way.
import { ToolError } from "../../protocol/values/errors.js";
import type { Change, Store } from "../../src/runs/store.js";
import { noteStored } from "./job-ledger.js";
import type { Machine } from "./machine.js";
import type { Random } from "./random.js";
import type { World } from "./world.js";

/** The longest that the keeper may wait before it tries again: after most failures, and after one to open a room. */
const RETRY_TIME = 1000;
const REOPEN_TIME = 10_000;

interface Write {
  readonly room: string;
  readonly change: Change;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/** `free` resolves when the servers before this one have let go of the store. */
export function slowStore(world: World, machine: Machine, random: Random, free: Promise<unknown>): Store {
  const { storeDelay, storeFailures } = world.scenario;
  const { disk } = world;
  const pause = (): Promise<void> => machine.pause((random.next() * storeDelay) / 2);
  const failure = (method: string): ToolError | undefined => {
    const flaky = world.phase === "faults" && random.chance(storeFailures);
    if (!flaky && world.loop.time >= world.storeDownUntil) return undefined;
    const retry = method === "open" || method === "pieces" ? REOPEN_TIME : RETRY_TIME;
    world.note(`the store fails to ${method}`);
    world.count("store failures");
    world.storeFaults.push({ start: world.loop.time, end: world.loop.time + retry });
    // A store that stays down must not hide a call that hangs.
    if (method !== "sweep" && method !== "overdue") world.busy(retry);
    return new ToolError("unavailable", "The store has failed.");
  };

  const writes: Write[] = [];
  let syncing = false;
  const sync = async (): Promise<void> => {
    syncing = true;
    await free;
    while (writes.length > 0) {
      await pause();
      const answers: (() => void)[] = [];
      for (const { room, change, resolve, reject } of writes.splice(0)) {
        const error = failure("write");
        // A write that fails may have happened all the same.
        if (!error || random.chance(0.4)) {
          await disk.write(room, change);
          noteStored(world, change);
        }
        answers.push(error ? () => reject(error) : resolve);
      }
      await pause();
      for (const answer of answers) answer();
    }
    syncing = false;
  };

  // Reads may pass each other, and what they give may be out of date when it arrives.
  const read =
    (method: Exclude<keyof Store, "write">) =>
    async (...given) => {
      await free;
      await pause();
      const error = failure(method);
      const result = error ? undefined : await disk[method](...given);
      await pause();
      if (error) throw error;
      return result;
    };
  const reads = ["run", "key", "keys", "pieces", "list", "queued", "overdue", "open", "roomsOf", "sweep"] as const;
  return {
    ...Object.fromEntries(reads.map((method) => [method, read(method)])),
    write: (room, change) =>
      new Promise((resolve, reject) => {
        writes.push({ room, change, resolve, reject });
        if (!syncing) void sync();
      }),
  } as Store;
}
