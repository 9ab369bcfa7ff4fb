// A store in memory, for servers that keep nothing past their end and for test rooms. It finds runs by going through
// those of their room.
import type { Piece, Position } from "../../protocol/wire/keeper-messages.js";
import {
  type Change,
  isOpen,
  type Part,
  piecesFrom,
  type RunFilter,
  refusalOf,
  type Store,
  type StoredKey,
  type StoredRun,
  type StoreLimits,
  toolkitOfQueue,
} from "./store.js";

interface RoomData {
  readonly runs: Map<string, StoredRun>;
  /** Those of `runs` that are in a queue. Ended runs soon outnumber them, and must not slow each read of a queue. */
  readonly queued: Map<string, StoredRun>;
  readonly pieces: Map<string, Partial<Record<Part, Piece[]>>>;
  readonly keys: Map<string, StoredKey>;
  readonly usage: Map<string, { runs: number; keys: number; bytes: number }>;
}

const emptyRoom = (): RoomData => ({
  runs: new Map(),
  queued: new Map(),
  pieces: new Map(),
  keys: new Map(),
  usage: new Map(),
});
const NO_ROOM = emptyRoom();

const openCount = (run: StoredRun | undefined): number => (run && isOpen(run) ? 1 : 0);

export class MemoryStore implements Store {
  readonly #limits: StoreLimits;
  readonly #rooms = new Map<string, RoomData>();
  #bytes = 0;

  constructor(limits: StoreLimits) {
    this.#limits = limits;
  }

  async write(name: string, { run, cutOutputAt, pieces = [], dropRun, key, dropKey }: Change): Promise<void> {
    const room = this.#rooms.get(name) ?? emptyRoom();
    this.#checkLimits(room, run, key);
    this.#rooms.set(name, room);
    if (dropRun !== undefined) this.#setRun(room, dropRun, undefined);
    if (dropKey !== undefined) this.#setKey(room, dropKey, undefined);
    if (key) this.#setKey(room, key.hash, key);
    if (!run) return;
    this.#setRun(room, run.id, run);
    const parts = room.pieces.get(run.id) ?? {};
    room.pieces.set(run.id, parts);
    if (cutOutputAt !== undefined) parts.output = parts.output?.filter(({ item }) => item < cutOutputAt);
    for (const { part, item, offset, count, data } of pieces) {
      const list = (part === "input" || part === "output" ? parts[part] : undefined) ?? [];
      list.push({ item, offset, count, data: new Uint8Array(data) });
      parts[part] = list;
    }
  }

  async run(room: string, id: string): Promise<StoredRun | undefined> {
    return this.#room(room).runs.get(id);
  }

  async key(room: string, hash: string): Promise<StoredKey | undefined> {
    return this.#room(room).keys.get(hash);
  }

  async keys(room: string, hashes: readonly string[]): Promise<StoredKey[]> {
    return hashes.flatMap((hash) => this.#room(room).keys.get(hash) ?? []);
  }

  async pieces(room: string, id: string, part: Part, from: Position, bytes: number): Promise<Piece[]> {
    return piecesFrom(this.#room(room).pieces.get(id)?.[part] ?? [], from, bytes);
  }

  async list(room: string, { subject, name, state, key, before = Infinity, limit }: RunFilter): Promise<StoredRun[]> {
    const fits = (run: StoredRun): boolean =>
      run.order < before &&
      (state ? run.state === state : run.state !== "uploading") &&
      (subject === undefined || run.owner === subject || run.user === subject) &&
      (name ?? run.name) === run.name &&
      (key ?? run.key) === run.key;
    return this.#find(room, fits).reverse().slice(0, limit);
  }

  async queued(room: string, queues: readonly string[], after: number, limit: number): Promise<StoredRun[]> {
    const fits = ({ queue = "", order }: StoredRun): boolean => order > after && queues.includes(queue);
    return this.#find(room, fits, "queued").slice(0, limit);
  }

  async overdue(room: string, now: number, limit: number): Promise<StoredRun[]> {
    return this.#find(room, ({ startBy = Infinity }) => startBy <= now, "queued").slice(0, limit);
  }

  async open(room: string): ReturnType<Store["open"]> {
    const queues = this.#find(room, ({ queue }) => queue !== undefined).map(({ queue = "" }) => toolkitOfQueue(queue));
    return { active: this.#find(room, ({ active }) => active === true), queuedToolkits: [...new Set(queues)] };
  }

  async roomsOf(subject?: string): Promise<string[]> {
    const fits = (run: StoredRun): boolean => isOpen(run) && [undefined, run.owner, run.user].includes(subject);
    return [...this.#rooms.keys()].filter((room) => this.#find(room, fits).length > 0);
  }

  async sweep(now: number): Promise<void> {
    for (const [name, room] of this.#rooms) {
      for (const { id, expiresAt } of room.runs.values()) if (expiresAt <= now) this.#setRun(room, id, undefined);
      for (const { hash, expiresAt } of room.keys.values()) if (expiresAt <= now) this.#setKey(room, hash, undefined);
      if (room.runs.size + room.keys.size === 0) this.#rooms.delete(name);
    }
  }

  #room(name: string): RoomData {
    return this.#rooms.get(name) ?? NO_ROOM;
  }

  /** The lowest `order` first. */
  #find(room: string, fits: (run: StoredRun) => boolean, among: "runs" | "queued" = "runs"): StoredRun[] {
    const found: StoredRun[] = [];
    for (const run of this.#room(room)[among].values()) if (fits(run)) found.push(run);
    return found.sort((a, b) => a.order - b.order);
  }

  /** A run and a key that are written together have one owner. */
  #checkLimits(room: RoomData, run: StoredRun | undefined, key: StoredKey | undefined): void {
    const before = run && room.runs.get(run.id);
    const bytes = (run?.bytes ?? 0) - (before?.bytes ?? 0);
    const growth = {
      runs: openCount(run) - openCount(before),
      keys: key && !room.keys.has(key.hash) ? 1 : 0,
      bytes,
      serverBytes: bytes,
    };
    const used = room.usage.get((run ?? key)?.owner ?? "");
    const after = {
      runs: (used?.runs ?? 0) + growth.runs,
      keys: (used?.keys ?? 0) + growth.keys,
      bytes: (used?.bytes ?? 0) + bytes,
      serverBytes: this.#bytes + bytes,
    };
    const refusal = refusalOf(after, growth, this.#limits);
    if (refusal) throw refusal;
  }

  #setRun(room: RoomData, id: string, run: StoredRun | undefined): void {
    const before = room.runs.get(id);
    if (before) this.#count(room, before.owner, -openCount(before), 0, -before.bytes);
    if (run?.queue === undefined) room.queued.delete(id);
    else room.queued.set(id, run);
    if (run) {
      this.#count(room, run.owner, openCount(run), 0, run.bytes);
      room.runs.set(id, run);
    } else {
      room.runs.delete(id);
      room.pieces.delete(id);
    }
  }

  #setKey(room: RoomData, hash: string, key: StoredKey | undefined): void {
    const before = room.keys.get(hash);
    if (before) this.#count(room, before.owner, 0, -1, 0);
    if (key) {
      this.#count(room, key.owner, 0, 1, 0);
      room.keys.set(hash, key);
    } else room.keys.delete(hash);
  }

  #count({ usage }: RoomData, owner: string, runs: number, keys: number, bytes: number): void {
    const before = usage.get(owner) ?? { runs: 0, keys: 0, bytes: 0 };
    const after = { runs: before.runs + runs, keys: before.keys + keys, bytes: before.bytes + bytes };
    this.#bytes += bytes;
    if (after.runs || after.keys || after.bytes) usage.set(owner, after);
    else usage.delete(owner);
  }
}
