export interface Memory {
  /** Resident bytes. */
  rss: number;
  /** Bytes of live JavaScript objects and buffers. NaN where the process is not Node. */
  live: number;
}

/** A process that is measured. */
export interface Metered {
  /** Microseconds of user and system time so far, on all threads. */
  cpu(): Promise<number>;
  /** In Node, after a full collection. */
  memory(): Promise<Memory>;
}

export const ROLES = ["caller", "server", "host"] as const;
export type Role = (typeof ROLES)[number];
export type Cast = { [R in Role]?: Metered };

/** Runs `work`, and gives the microseconds of CPU that each process spent meanwhile. */
export async function withCpu<T>(cast: Cast, work: () => Promise<T>): Promise<[T, Record<Role, number>]> {
  const read = (): Promise<number[]> => Promise.all(ROLES.map((role) => cast[role]?.cpu() ?? 0));
  const before = await read();
  const result = await work();
  const [caller = 0, server = 0, host = 0] = (await read()).map((after, index) => after - (before[index] ?? 0));
  return [result, { caller, server, host }];
}

/** Reads a process's memory now, and returns what tells how much it has grown since. */
export async function watchMemory(process: Metered): Promise<() => Promise<Memory>> {
  const before = await process.memory();
  return async () => {
    const after = await process.memory();
    return { rss: after.rss - before.rss, live: after.live - before.live };
  };
}
