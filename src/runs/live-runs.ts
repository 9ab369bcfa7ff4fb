// The runs of one room that the keeper is dealing with just now. Every change to a run goes through here: it is made
// under the run's lock, is written to the store, and only then becomes visible to readers. So nobody is ever told of
// something that a loss of power could undo. A run stays in memory only while something holds it.
import { BriefMap } from "../../protocol/primitives/brief-map.js";
import { ToolError } from "../../protocol/values/errors.js";
import type { Piece, RunEntry, RunProgress } from "../../protocol/wire/keeper-messages.js";
import type { Outcome } from "../../protocol/wire/outcome.js";
import { type Lock, type Locks, newLock } from "./locks.js";
import type { RoomContext } from "./room-context.js";
import { copyOf } from "./run-copy.js";
import type { RunRequest } from "./run-request.js";
import { type Change, isOpen, type StoredKey, type StoredRun } from "./store.js";

export const DAY = 86_400_000;
/** A run that has not ended expires only if its room stays shut for this long, so that no run is kept for ever. */
const ABANDONED_AFTER = 30 * DAY;
/** How long a run is kept whose host never said its `keys.ttl`. */
export const DEFAULT_TTL = 600_000;
/** However short `keys.ttl` is, the caller of a background call gets this long to read its outcome. */
const MIN_READING_TIME = 10_000;
/** The pause before the keeper tries again to store what it has decided by itself. */
export const STORE_RETRY = 1000;

type PieceChange = Pick<Change, "pieces" | "cutOutputAt">;

export interface Started {
  readonly request: RunRequest;
  /** Undefined if it is too large to go with the assignment. */
  readonly input: Uint8Array | undefined;
}

export interface LiveRun {
  readonly id: string;
  /** As it is in the store. Undefined if there is no such run. */
  run: StoredRun | undefined;
  /** Progress is stored only along with something else. */
  progress: RunProgress | undefined;
  /** The same progress again is a sign of life, which restarts a background call's idle time. */
  progressReports: number;
  /** It is gone for everyone, but the store may still hold its pieces. */
  expired: boolean;
  /** Each is called after every change, with the piece of output that it added, if any. */
  watchers: Set<(piece?: Piece) => void> | undefined;
  /** What it was started with, so that its first host can be given that without a read. */
  started: Started | undefined;
  readonly lock: Lock;
  loaded: boolean;
  /** A timer will read it again. */
  reloading: boolean;
  holders: number;
}

export function entryOf(run: StoredRun, progress = run.progress): RunEntry {
  const { id, key, name, state, output, error, attempts, attempt, createdAt, endedAt } = run;
  const host = run.queue === undefined ? attempt?.host : undefined;
  return {
    id,
    key,
    name,
    state: state as RunEntry["state"],
    items: output.item,
    progress,
    error,
    attempts,
    host,
    createdAt,
    endedAt,
    streams: attempt?.streams,
  };
}

export class LiveRuns {
  /** Told of each run that has ended, before its readers are. */
  onEnd: (live: LiveRun) => void = () => {};
  readonly #context: RoomContext;
  readonly #locks: Locks;
  readonly #live = new BriefMap<string, LiveRun>();

  constructor(context: RoomContext, locks: Locks) {
    this.#context = context;
    this.#locks = locks;
  }

  /** Keeps a run in memory until `release`. `known` is its stored state, if that has just been read. */
  hold(id: string, known?: StoredRun): LiveRun {
    let live = this.#live.get(id);
    if (!live) {
      live = {
        id,
        run: known,
        progress: known?.progress,
        progressReports: 0,
        expired: false,
        watchers: undefined,
        started: undefined,
        lock: newLock(),
        loaded: !!known,
        reloading: false,
        holders: 0,
      };
      this.#live.set(id, live);
    }
    live.holders++;
    return live;
  }

  release(live: LiveRun): void {
    if (--live.holders === 0) this.#live.delete(live.id);
  }

  /** The run of that id, if something holds it. */
  find(id: string): LiveRun | undefined {
    return this.#live.get(id);
  }

  all(): Iterable<LiveRun> {
    return this.#live.values();
  }

  /** Runs `action` while nothing else changes the run. One that has waited too long for a host has failed by then. */
  async locked<T>(id: string, action: (live: LiveRun) => T | Promise<T>): Promise<T> {
    const live = this.hold(id);
    await this.#locks.take(live.lock);
    try {
      if (!live.loaded) await this.load(live);
      const { run } = live;
      const now = this.#context.shared.clock.wall();
      if (run && run.expiresAt <= now && !run.active) Object.assign(live, { run: undefined, expired: true });
      else if (run?.queue !== undefined && (run.startBy as number) <= now) await this.end(live, run, tooLate(run));
      const result = action(live);
      return result instanceof Promise ? await result : result;
    } finally {
      this.release(live);
      this.#locks.free(live.lock);
    }
  }

  /** Whether `locked` would find the run as it is in memory, and leave it so. */
  isCurrent({ run, loaded }: LiveRun): boolean {
    return loaded && !!run && Math.min(run.expiresAt, run.startBy ?? Infinity) > this.#context.shared.clock.wall();
  }

  /** Stores a run that has not ended, with whatever else goes with that. Its key lasts as long as it does. */
  write(live: LiveRun, run: StoredRun, { pieces, cutOutputAt }: PieceChange = {}): Promise<void> {
    if (!this.expiresSoon(run)) return this.#commit(live, { run, pieces, cutOutputAt });
    const expiresAt = Math.max(this.#context.shared.clock.wall(), run.startBy ?? 0) + ABANDONED_AFTER + (run.keep ?? 0);
    const key = keyOf(run, expiresAt);
    const renewed = copyOf(run);
    renewed.expiresAt = expiresAt;
    return this.#commit(live, { run: renewed, key, pieces, cutOutputAt });
  }

  expiresSoon({ state, expiresAt, startBy = 0 }: StoredRun): boolean {
    return (
      state !== "uploading" && expiresAt < Math.max(this.#context.shared.clock.wall(), startBy) + ABANDONED_AFTER / 2
    );
  }

  /** Ends a run, in success if there is no `error`. The key of one that never started is free again. */
  end(
    live: LiveRun,
    from: StoredRun,
    error: Outcome | undefined,
    pieces?: Change["pieces"],
    ttl = from.attempt?.ttl ?? DEFAULT_TTL,
  ): Promise<void> {
    const { shared } = this.#context;
    const { keyHash, keep, attempts } = from;
    const endedAt = shared.clock.wall();
    // An earlier attempt has run, whatever became of this one.
    if (error && (error.started ?? "no") === "no" && attempts > 0) error = { ...error, started: "maybe" };
    const run = copyOf(from);
    run.state = !error ? "done" : error.code === "cancelled" ? "cancelled" : "failed";
    run.error = error;
    run.endedAt = endedAt;
    run.expiresAt = endedAt + (keep ?? Math.max(ttl, MIN_READING_TIME));
    run.progress = live.progress;
    run.queue = run.startBy = run.active = undefined;
    if (attempts === 0) return this.#commit(live, { run, dropKey: keyHash, pieces });
    const key = keyOf(run, endedAt + Math.max(keep ?? 0, ttl));
    return this.#commit(live, { run, key, pieces });
  }

  /** Cancels a run unless it has ended. */
  async cancel(live: LiveRun, why: string): Promise<void> {
    const { run } = live;
    if (!run || !isOpen(run)) return;
    if (run.state === "uploading") return this.drop(live);
    const started = run.attempts > 0 ? "yes" : "no";
    await this.end(live, run, { code: "cancelled", message: `${run.name} was cancelled${why}.`, started });
  }

  drop(live: LiveRun): Promise<void> {
    return this.#commit(live, { dropRun: live.id });
  }

  notify(live: LiveRun, piece?: Piece): void {
    if (live.watchers) for (const watcher of live.watchers) watcher(piece);
  }

  /** Reads the run from the store. After a write that failed, this tells whether it happened. */
  async load(live: LiveRun): Promise<void> {
    const { store, name } = this.#context;
    this.#set(live, await store.run(name, live.id));
    live.progress ??= live.run?.progress;
  }

  async #commit(live: LiveRun, change: Change): Promise<void> {
    const { store, name, closed } = this.#context;
    if (closed) throw new ToolError("unavailable", "The room is moving to another server.");
    // If the write fails it may have happened all the same, so the run is then read again.
    live.loaded = false;
    try {
      await store.write(name, change);
    } catch (error) {
      this.#loadForWatchers(live);
      throw error;
    }
    this.#set(
      live,
      change.run,
      change.pieces?.find(({ part }) => part === "output"),
    );
  }

  /** Readers that wait take no lock, so nothing else may tell them of a write that failed and has happened. */
  #loadForWatchers(live: LiveRun): void {
    const context = this.#context;
    if (live.reloading || !live.watchers?.size) return;
    live.reloading = true;
    context.shared.clock.after(STORE_RETRY, () => {
      live.reloading = false;
      if (live.loaded || !live.watchers?.size || context.closed) return;
      this.locked(live.id, () => {}).catch(() => this.#loadForWatchers(live));
    });
  }

  #set(live: LiveRun, run: StoredRun | undefined, piece?: Piece): void {
    const { listener, name } = this.#context;
    const before = live.run;
    live.run = run;
    live.loaded = true;
    // Told from here, so that a write that happened although it was rejected is told of too, once it has been read.
    if (before && run && run.attempts > before.attempts) listener("started", name, run);
    if (before && run && isOpen(before) && !isOpen(run)) listener("ended", name, run);
    if (!run || !isOpen(run)) this.onEnd(live);
    this.notify(live, piece);
  }
}

function keyOf(run: StoredRun, expiresAt: number): StoredKey | undefined {
  const { id, owner, keyHash: hash, keyAddress: address, attempt } = run;
  return hash === undefined ? undefined : { hash, owner, run: id, address, host: attempt?.host, expiresAt };
}

function tooLate({ name, state, startTimeout, repeatsCall }: StoredRun): Outcome {
  if (repeatsCall)
    return {
      code: "lost",
      message: `${name} was started under this key, but its outcome cannot be reached.`,
      started: "maybe",
    };
  const what = state === "waiting" ? "was not approved" : "found no free host";
  return { code: "timeout", message: `${name} ${what} within its startTimeout (${startTimeout} ms).` };
}
