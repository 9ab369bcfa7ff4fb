/** Time and chance, handed in at the entry points so that a simulation can replace them. */
export interface Clock {
  /** Milliseconds from some fixed moment. Never jumps, and may stand still while the machine sleeps. */
  now(): number;
  /** Milliseconds since 1970. Jumps when the machine wakes. */
  wall(): number;
  /** Runs `action` after `ms`. Returns the function that calls it off. */
  after(ms: number, action: () => void): () => void;
  /** Runs `action` at the end of this tick, when the promise callbacks that are due have run. */
  defer(action: () => void): void;
  /** Runs `action` in the next tick, so that timers and sockets get their turn first. */
  next(action: () => void): void;
  /** In place of `next` for a link's write: it may also run at the end of this tick. */
  soon?(action: () => void): void;
  /** From 0 up to 1. */
  random(): number;
}
