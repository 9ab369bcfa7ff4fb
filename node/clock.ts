// Node's clock. Under load hundreds of links ask for the same tick or turn, so each of those takes one callback of Node's.
import { setImmediate } from "node:timers";
import type { Clock } from "../protocol/primitives/clock.js";
import { after } from "../src/async/timers.js";

// Fake timers may replace it later. Received bytes must be copied by the end of the tick, since the real next turn frees them.
const { nextTick } = process;

/** How many participants' links write together, in a process that has many. */
const LINKS_PER_FLUSH = 16;

/** Gives a function that collects actions, which all run when `schedule` calls back. It is told each new count. */
function collecting(schedule: (runAll: () => void, count: number) => unknown): (action: () => void) => void {
  let actions: (() => void)[] = [];
  const runAll = (): void => {
    const due = actions;
    actions = [];
    for (const action of due) {
      try {
        action();
      } catch (error) {
        // A process may live on after an uncaught exception, and a link whose action was dropped would never send again.
        nextTick(() => {
          throw error;
        });
      }
    }
  };
  return (action) => void schedule(runAll, actions.push(action));
}

const settled = Promise.resolve();

export const clock: Clock = {
  now: () => performance.now(),
  wall: () => Date.now(),
  after,
  // A `nextTick` that is queued from a microtask runs when no microtask is left, so a generator's burst is whole.
  defer: collecting((runAll, count) => count === 1 && settled.then(() => nextTick(runAll))),
  next: collecting((runAll, count) => count === 1 && setImmediate(runAll)),
  random: Math.random,
};

/**
 * A turn can read hundreds of sockets. If all their links wrote only after that, the server would wait meanwhile, and each
 * link would have left the processor's cache. The server's own links do wait, since they collect frames from many sockets.
 */
export const participantClock: Clock = {
  soon: collecting((runAll, count) => {
    if (count === 1) clock.next(runAll);
    else if (count === LINKS_PER_FLUSH) clock.defer(runAll);
  }),
  ...clock,
};
