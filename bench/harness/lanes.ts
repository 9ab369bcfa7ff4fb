/** Runs `job` for 0, 1, 2 and so on while `more` says so, `width` at a time. Gives how many ran. */
export async function inLanes(
  width: number,
  more: (index: number) => boolean,
  job: (index: number) => Promise<unknown>,
): Promise<number> {
  let next = 0;
  const lane = async (): Promise<void> => {
    while (more(next)) await job(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
  return next;
}

/** Milliseconds that `job` takes. */
export async function timed(job: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await job();
  return performance.now() - start;
}
