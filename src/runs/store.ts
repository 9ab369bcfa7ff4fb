// What the keeper needs of a store. Only one keeper writes a room at a time, and it changes each run and each key in
// turn, so a store needs no locks. It only has to make each `write` whole, durable and within the limits.
import { ToolError } from "../../protocol/values/errors.js";
import { formatBytes, type ServerLimits } from "../../protocol/values/limits.js";
import type { RunState } from "../../protocol/values/run-state.js";
import type { Piece, Position, RunProgress, Target } from "../../protocol/wire/keeper-messages.js";
import type { CallParty } from "../../protocol/wire/messages.js";
import type { Outcome } from "../../protocol/wire/outcome.js";

/** The version of the records that a store holds. A change that its records do not fit needs a new one, and a migration. */
export const STORE_VERSION = 1;

/** The fields of a run that a store looks at. It keeps the others as they are, which JSON can do. */
export interface IndexedRun {
  readonly id: string;
  /** Rises with each run of a room. A safe integer. */
  readonly order: number;
  /** `toolkit.tool`. */
  readonly name: string;
  readonly key?: string;
  /** The subjects of its starter, whose limits it counts against, and of its user. */
  readonly owner: string;
  readonly user: string;
  /** While it is `uploading`, its input is still arriving and it is in no list. */
  readonly state: RunState | "uploading";
  /** Set while it needs a host: the toolkit's name, a space, and the address that it is tied to, if any. */
  readonly queue?: string;
  /** With `queue`: when it fails for not having started. */
  readonly startBy?: number;
  /** The keeper follows it from the moment at which its room opens. */
  readonly active?: boolean;
  /** What it counts for against the limits on bytes. */
  readonly bytes: number;
  /** From then on it does not exist, and `sweep` frees its space. */
  readonly expiresAt: number;
}

export interface StoredRun extends IndexedRun {
  /** Its starter, and whom it was started for, for the operator and the audit. Without them, only the subjects are known. */
  readonly caller?: CallParty;
  readonly onBehalfOf?: CallParty;
  readonly createdAt: number;
  readonly endedAt?: number;
  readonly startTimeout: number;
  readonly keep?: number;
  /** The hash of its key, and the fingerprint of the input that goes with it. */
  readonly keyHash?: string;
  readonly print?: string;
  /** The `address` of that key. */
  readonly keyAddress?: string;
  /** A call had its key first, so its host only repeats that call's outcome. */
  readonly repeatsCall?: boolean;
  readonly placement: Placement;
  /** It is cancelled when this participant loses the right to act for that one. */
  readonly dependsOn?: { readonly starter: string; readonly user: string };
  readonly streamed: boolean;
  /** Where its stored input and output end. */
  readonly input: Position;
  readonly output: Position;
  readonly inputBytes: number;
  readonly outputBytes?: number;
  readonly attempts: number;
  /** The latest attempt that began. While the run is `active` and in no queue, that host has it. */
  readonly attempt?: StoredAttempt;
  readonly approvedAt?: string;
  /** How many items there were at its latest checkpoint, and the size of that. */
  readonly checkpoint?: { readonly items: number; readonly bytes: number };
  readonly progress?: RunProgress;
  readonly error?: Outcome;
}

export interface StoredAttempt {
  readonly host: CallParty;
  readonly token: string;
  readonly sequence: number;
  /** How long its host is waited for. */
  readonly giveUpAfter: number;
  readonly streams: boolean;
  /** Its tool is `idempotent` or `readOnly`. */
  readonly repeatable: boolean;
  /** Its host's `keys.ttl`, for a run that ends without a word from that host. */
  readonly ttl?: number;
}

/** What decides which hosts may take a run. */
export interface Placement {
  readonly to?: Target;
  /** It may go to another subject's personal toolkit. */
  readonly named?: boolean;
  /** The participant with whom its chain of calls began. */
  readonly userId: string;
  /** The patterns of its starter's `call` grant that cover its tool, and with `withinGrants` those of its user's. */
  readonly granted: readonly string[];
  readonly within?: readonly string[];
  /** It was accepted under a key while it could not be told which host it goes to. */
  readonly hostWasAbsent?: boolean;
}

/** `request` and `checkpoint` are one piece each, at the position 0, 0. */
export type Part = "request" | "input" | "output" | "checkpoint";

export type StoredPiece = Piece & { readonly part: Part };

export interface StoredKey {
  readonly hash: string;
  /** The subject whose limit it counts against. */
  readonly owner: string;
  readonly expiresAt: number;
  /** It was taken without its `to`, for a host that might be in a pool. This is the hash that it has with its `to`. */
  readonly address?: string;
  /** Where its tool ran, if that is known. */
  readonly host?: CallParty;
  /** The run that has it. Otherwise a call has it, and the rest is set. */
  readonly run?: string;
  /** The id of the participant that took it. */
  readonly holder?: string;
  readonly nonce?: string;
  /** That call's caller knew no keeper. */
  readonly earlier?: boolean;
  /** A hash of the key together with the fingerprint of that call's input. */
  readonly print?: string;
}

/** Happens whole or not at all. */
export interface Change {
  /** Replaces the run of that id, or adds it. */
  readonly run?: StoredRun;
  /** Removes the pieces of that run's output whose `item` is this or higher. */
  readonly cutOutputAt?: number;
  /** Pieces of that run. Those of its input and output come in rising order. Any other replaces the one before. */
  readonly pieces?: readonly StoredPiece[];
  /** Removes the run of this id, with its pieces. */
  readonly dropRun?: string;
  readonly key?: StoredKey;
  readonly dropKey?: string;
}

export interface RunFilter {
  /** The owner or the user. */
  readonly subject?: string;
  readonly name?: string;
  readonly state?: RunState;
  readonly key?: string;
  /** Only those of a lower `order`. */
  readonly before?: number;
  readonly limit: number;
}

/**
 * A read sees every write that has resolved, and nothing that a loss of power could still undo. Writes take effect in the
 * order of their calls. A read may still give what has expired. Any method rejects with a `ToolError` whose code is
 * `unavailable` if the store cannot do it now, and a write that is rejected so may or may not have happened.
 */
export interface Store {
  /** Resolves once the change would survive a loss of power. Rejects with the error of `refusalOf` at a limit. */
  write(room: string, change: Change): Promise<void>;
  run(room: string, id: string): Promise<StoredRun | undefined>;
  key(room: string, hash: string): Promise<StoredKey | undefined>;
  /** Those of a few keys that it has, in any order. */
  keys(room: string, hashes: readonly string[]): Promise<StoredKey[]>;
  /** In order, from the last piece that begins at or before `from`. It stops after the one with which they reach `bytes`. */
  pieces(room: string, id: string, part: Part, from: Position, bytes: number): Promise<Piece[]>;
  /** The highest `order` first, without those that are `uploading`. */
  list(room: string, filter: RunFilter): Promise<StoredRun[]>;
  /** The runs in any of these queues whose `order` is above `after`, the lowest first. */
  queued(room: string, queues: readonly string[], after: number, limit: number): Promise<StoredRun[]>;
  /** Runs in a queue whose `startBy` is `now` or earlier. */
  overdue(room: string, now: number, limit: number): Promise<StoredRun[]>;
  /** What a keeper needs when a room opens: its `active` runs, and the toolkits that have a run in a queue. */
  open(room: string): Promise<{ active: StoredRun[]; queuedToolkits: string[] }>;
  /** The rooms in which the subject is the owner or the user of a run that has not ended. Without one, anyone's run counts. */
  roomsOf(subject?: string): Promise<string[]>;
  /** Removes the runs and keys of all rooms whose `expiresAt` is `now` or earlier. It holds up other work only briefly. */
  sweep(now: number): Promise<void>;
}

/** What one subject has in one room, and the bytes of all rooms. `runs` are those that have not ended. */
export interface Usage {
  runs: number;
  keys: number;
  bytes: number;
  serverBytes: number;
}

export type StoreLimits = Pick<
  ServerLimits,
  "maxSubjectRuns" | "maxSubjectKeys" | "maxSubjectStoredBytes" | "maxStoredBytes"
>;

/** The error for a write that would take a count up and past its limit. `after` is the usage with `growth` added. */
export function refusalOf(after: Usage, growth: Usage, limits: StoreLimits): ToolError | undefined {
  const passes = (count: keyof Usage, limit: number): boolean => growth[count] > 0 && after[count] > limit;
  const full = (message: string): ToolError => new ToolError("overloaded", message);
  const { maxSubjectRuns, maxSubjectKeys, maxSubjectStoredBytes, maxStoredBytes } = limits;
  if (passes("runs", maxSubjectRuns))
    return full(`Your subject has maxSubjectRuns (${maxSubjectRuns}) that have not ended.`);
  if (passes("keys", maxSubjectKeys)) return full(`Your subject has maxSubjectKeys (${maxSubjectKeys}) in use.`);
  if (passes("bytes", maxSubjectStoredBytes))
    return full(`Your subject's runs fill maxSubjectStoredBytes (${formatBytes(maxSubjectStoredBytes)}).`);
  if (passes("serverBytes", maxStoredBytes))
    return full(`The server's runs fill maxStoredBytes (${formatBytes(maxStoredBytes)}).`);
  return undefined;
}

export function isOpen({ state }: Pick<IndexedRun, "state">): boolean {
  return state !== "done" && state !== "failed" && state !== "cancelled";
}

export function toolkitOfQueue(queue: string): string {
  return queue.slice(0, queue.indexOf(" "));
}

/** The index of the last piece that begins at or before a position. */
function indexAt(pieces: readonly Piece[], { item, offset }: Position): number {
  let [low, high] = [0, pieces.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const piece = pieces[middle] as Piece;
    if (piece.item < item || (piece.item === item && piece.offset <= offset)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** What `Store.pieces` gives of a part whose pieces are all at hand. */
export function piecesFrom(all: readonly Piece[], from: Position, bytes: number): Piece[] {
  const start = indexAt(all, from);
  let end = start;
  for (let size = 0; end < all.length && size < bytes; end++) size += (all[end] as Piece).data.length;
  return all.slice(start, end);
}
