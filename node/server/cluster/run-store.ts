// The store of runs and keys in a cluster's Redis. Each method is one of the scripts in `run-scripts.ts`, which also lists
// the keys. A write is refused if another node holds the room. Any use of a room that this node holds is refused if its
// stamp has changed (`stamps.ts`), and the node then lets go of the room.
import { messageOf, ToolError } from "../../../protocol/values/errors.js";
import type { Piece, Position } from "../../../protocol/wire/keeper-messages.js";
import {
  type Change,
  isOpen,
  type Part,
  type RunFilter,
  refusalOf,
  STORE_VERSION,
  type Store,
  type StoredKey,
  type StoredRun,
  type StoreLimits,
  toolkitOfQueue,
  type Usage,
} from "../../../src/runs/store.js";
import type { Logger } from "../../../src/toolkit/room.js";
import { readRedisUrl, versionedPrefix } from "./options.js";
import {
  ACTIVE_QUERY,
  entriesOf,
  type IndexQuery,
  listQuery,
  overdueQuery,
  queuedQuery,
  sortablePosition,
} from "./run-index.js";
import {
  FIND_RUNS,
  OPEN_ROOM,
  PIECES_AT_ONCE,
  READ_PIECES,
  READ_RECORD,
  ROOMS_OF,
  SWEEP,
  SWEPT_AT_ONCE,
  WRITE,
} from "./run-scripts.js";
import { RedisRefusal, type ScriptArgument, ScriptRunner } from "./script-runner.js";
import type { RoomHolder } from "./stamps.js";

/** The least time between two lines in the log about a Redis that answers and refuses. */
const LOG_PAUSE = 60_000;

export interface RunStoreSettings {
  readonly address: string;
  readonly prefix: string;
  readonly leaseTime: number;
  readonly limits: StoreLimits;
  readonly holder: RoomHolder;
  readonly logger: Logger;
}

const quote = (name: string): string => JSON.stringify(name);
const parse = <T>(text: unknown): T => JSON.parse(String(text));
const parseAll = <T>(texts: unknown): T[] => (texts as Buffer[]).map((text) => parse<T>(text));

function readPiece(head: Buffer, data: Buffer): Piece {
  const [item = 0, offset = 0, count = 0] = String(head).split(" ").map(Number);
  return { item, offset, count, data: new Uint8Array(data.buffer, data.byteOffset, data.length) };
}

function readUsage(counts: unknown): Usage {
  const [runs = 0, keys = 0, bytes = 0, serverBytes = 0] = counts as number[];
  return { runs, keys, bytes, serverBytes };
}

/** What the scripts must know of a run to count it and to index it, and later to undo both. */
function summaryOf(run: StoredRun): object {
  return {
    owner: quote(run.owner),
    user: quote(run.user),
    open: Number(isOpen(run)),
    bytes: run.bytes,
    toolkit: run.queue && quote(toolkitOfQueue(run.queue)),
    entries: entriesOf(run),
  };
}

/** All of a change that `WRITE` reads. The run, the key and the data it only stores. */
function planOf({ run, cutOutputAt, pieces = [], dropRun, key, dropKey }: Change, limits: StoreLimits): object {
  const most = [limits.maxSubjectRuns, limits.maxSubjectKeys, limits.maxSubjectStoredBytes, limits.maxStoredBytes];
  return {
    // JSON has no Infinity.
    limits: most.map((limit) => Math.min(limit, Number.MAX_SAFE_INTEGER)),
    run: run && { id: quote(run.id), expiresAt: String(run.expiresAt) },
    key: key && { hash: quote(key.hash), owner: quote(key.owner), expiresAt: String(key.expiresAt) },
    dropRun: dropRun === undefined ? undefined : quote(dropRun),
    dropKey: dropKey === undefined ? undefined : quote(dropKey),
    cutOutputAt: cutOutputAt === undefined ? undefined : sortablePosition({ item: cutOutputAt, offset: 0 }),
    pieces: pieces.map((piece) => ({
      part: piece.part,
      head: `${piece.item} ${piece.offset} ${piece.count}`,
      position: sortablePosition(piece),
    })),
  };
}

export class RedisRunStore implements Store {
  readonly #settings: RunStoreSettings;
  readonly #scripts: ScriptRunner;
  readonly #prefix: string;
  #loggedAt = -Infinity;

  constructor(settings: RunStoreSettings) {
    this.#settings = settings;
    this.#scripts = new ScriptRunner(readRedisUrl(settings.address), settings.leaseTime);
    this.#prefix = versionedPrefix(settings.prefix);
  }

  connect(): Promise<void> {
    return this.#scripts.connect();
  }

  close(): void {
    this.#scripts.close();
  }

  async write(room: string, change: Change): Promise<void> {
    const { holder, limits } = this.#settings;
    const { run, key, pieces = [] } = change;
    const held = holder.held(room);
    const stamp = holder.nextStamp();
    const texts = [planOf(change, limits), run && summaryOf(run), run, key].map((value) => JSON.stringify(value) ?? "");
    const data = pieces.map(({ data }) => Buffer.from(data.buffer, data.byteOffset, data.length));
    await this.#inRoom(WRITE, room, [stamp, ...texts, ...data]);
    if (held) held.stamp = Math.max(held.stamp, stamp);
  }

  async run(room: string, id: string): Promise<StoredRun | undefined> {
    const [, run] = await this.#inRoom(READ_RECORD, room, [`run ${quote(id)}`]);
    return run ? parse(run) : undefined;
  }

  async key(room: string, hash: string): Promise<StoredKey | undefined> {
    const [, key] = await this.#inRoom(READ_RECORD, room, [`key ${quote(hash)}`]);
    return key ? parse(key) : undefined;
  }

  async keys(room: string, hashes: readonly string[]): Promise<StoredKey[]> {
    return (await Promise.all(hashes.map((hash) => this.key(room, hash)))).filter((key) => key !== undefined);
  }

  async pieces(room: string, id: string, part: Part, from: Position, bytes: number): Promise<Piece[]> {
    const pieces: Piece[] = [];
    for (let wanted = Math.min(bytes, Number.MAX_SAFE_INTEGER); wanted > 0; ) {
      const last = pieces.at(-1);
      const args = [part, quote(id), sortablePosition(last ?? from), last ? 1 : 0, wanted];
      const [entries] = (await this.#inRoom(READ_PIECES, room, args)) as [[head: Buffer, data: Buffer][]];
      for (const [head, data] of entries) {
        pieces.push(readPiece(head, data));
        wanted -= data.length;
      }
      if (entries.length < PIECES_AT_ONCE) break;
    }
    return pieces;
  }

  list(room: string, filter: RunFilter): Promise<StoredRun[]> {
    return this.#find(room, listQuery(filter));
  }

  queued(room: string, queues: readonly string[], after: number, limit: number): Promise<StoredRun[]> {
    return this.#find(room, queuedQuery(queues, after, limit));
  }

  overdue(room: string, now: number, limit: number): Promise<StoredRun[]> {
    return this.#find(room, overdueQuery(now, limit));
  }

  async open(room: string): ReturnType<Store["open"]> {
    const [active, toolkits] = await this.#inRoom(OPEN_ROOM, room, ACTIVE_QUERY);
    return { active: parseAll(active), queuedToolkits: parseAll(toolkits) };
  }

  /** Without the rooms of other nodes. Every node hears of a revocation, and cancels the runs in its own. */
  async roomsOf(subject?: string): Promise<string[]> {
    const whose = subject === undefined ? "" : quote(subject);
    const [rooms] = this.#accept(await this.#ask(ROOMS_OF, [this.#settings.holder.nodeId, whose]));
    return parseAll(rooms);
  }

  async sweep(now: number): Promise<void> {
    let removed: unknown;
    do [removed] = this.#accept(await this.#ask(SWEEP, [now]));
    while (removed === SWEPT_AT_ONCE);
  }

  async #find(room: string, query: IndexQuery): Promise<StoredRun[]> {
    const [runs] = await this.#inRoom(FIND_RUNS, room, query);
    return parseAll(runs);
  }

  async #inRoom(script: string, room: string, args: ScriptArgument[]): Promise<unknown[]> {
    const { holder } = this.#settings;
    const held = holder.held(room);
    const reply = await this.#ask(script, [holder.nodeId, quote(room), held?.stamp ?? "", ...args]);
    const word = String(reply[0]);
    if (held && (word === "taken" || word === "forgotten")) holder.lose(room, held, word);
    return this.#accept(reply);
  }

  async #ask(script: string, args: ScriptArgument[]): Promise<unknown[]> {
    if (!this.#settings.holder.connected) throw unavailable("the cluster's Redis is down");
    try {
      return (await this.#scripts.run(script, [this.#prefix, ...args])) as unknown[];
    } catch (error) {
      if (!(error instanceof RedisRefusal)) throw unavailable(messageOf(error));
      throw this.#logged(`the cluster's Redis answered "${error.message}"`);
    }
  }

  /** The values of a reply that is no refusal. */
  #accept([word, ...values]: unknown[]): unknown[] {
    switch (String(word)) {
      case "ok":
        return values;
      case "limit":
        throw refusalOf(readUsage(values[0]), readUsage(values[1]), this.#settings.limits);
      case "full":
        throw this.#logged("the cluster's Redis is close to its maxmemory");
      case "format":
        throw this.#logged(
          `the cluster's Redis holds format ${values[0]}, and this release reads format ${STORE_VERSION}`,
        );
      case "forgotten":
        throw unavailable("the cluster's Redis has lost some of the room's data");
      default:
        throw unavailable("the room has moved");
    }
  }

  /** For what only the operator can mend, and no heartbeat notices. */
  #logged(reason: string): ToolError {
    const error = unavailable(reason);
    if (performance.now() - this.#loggedAt >= LOG_PAUSE) {
      this.#loggedAt = performance.now();
      this.#settings.logger.error(error.message);
    }
    return error;
  }
}

function unavailable(reason: string): ToolError {
  return new ToolError("unavailable", `The store of runs and keys cannot be used now: ${reason}.`);
}
