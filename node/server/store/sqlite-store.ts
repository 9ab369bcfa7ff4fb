// The default store: one SQLite file, worked by a thread of its own. Until the file exists or something must be kept, no
// thread is started and every read finds nothing. A file that cannot be opened is tried again at a later request, so the
// store works again once the cause is gone.
import { isToolError, ToolError } from "../../../protocol/values/errors.js";
import type { Piece, Position } from "../../../protocol/wire/keeper-messages.js";
import type { Change, Part, RunFilter, Store, StoredKey, StoredRun, StoreLimits } from "../../../src/runs/store.js";
import type { Ban } from "../operator/bans.js";
import { encodeChange } from "./encoded-change.js";
import { reasonOf } from "./faults.js";
import { mayExist, type StoreLocation } from "./location.js";
import type { Operations } from "./tables.js";
import { StoreThread, workerFile } from "./thread.js";

/** Between two tries to open the file. */
const REOPEN_PAUSE = 500;

export interface StoreEvents {
  /** Each time that the file has been opened. */
  onOpen(revocations: Ban[]): void;
  /** For each request that fails. */
  onFault(reason: string): void;
}

const parseRuns = (bodies: string[] = []): StoredRun[] => bodies.map((body) => JSON.parse(body));

export class SqliteStore implements Store {
  readonly #location: StoreLocation;
  readonly #limits: StoreLimits;
  readonly #events: StoreEvents;
  #thread: StoreThread | undefined;
  #closed: Promise<void> | undefined;

  constructor(location: StoreLocation, limits: StoreLimits, events: StoreEvents) {
    this.#location = location;
    this.#limits = limits;
    this.#events = events;
  }

  /** Opens the file, if there is one or the user named its folder. Gives the reason if that fails. */
  async start(): Promise<string | undefined> {
    try {
      // So that a bundle without the package hears of it at the start, and not with its first run.
      workerFile();
      if (!this.#isAbsent()) await this.#running().opened;
      return undefined;
    } catch (error) {
      return reasonOf(error);
    }
  }

  async write(room: string, change: Change): Promise<void> {
    if (!change.run && !change.key && this.#isAbsent()) return;
    const bytes = change.pieces?.reduce((sum, { data }) => sum + data.length, 0) ?? 0;
    try {
      const thread = this.#running();
      const isNew = change.run !== undefined && thread.newIds.add(room, change.run.id);
      await thread.ask("write", [room, encodeChange(change), isNew], bytes);
    } catch (error) {
      throw this.#refusalFor(error);
    }
  }

  async run(room: string, id: string): Promise<StoredRun | undefined> {
    const thread = this.#thread;
    if (thread && !thread.end && !this.#closed && thread.newIds.isNew(room, id)) return undefined;
    const body = await this.#askIfPresent("run", room, id);
    return body && JSON.parse(body);
  }

  async key(room: string, hash: string): Promise<StoredKey | undefined> {
    return (await this.keys(room, [hash]))[0];
  }

  async keys(room: string, hashes: readonly string[]): Promise<StoredKey[]> {
    return (await this.#askIfPresent("keys", room, hashes))?.map((body) => JSON.parse(body)) ?? [];
  }

  async pieces(room: string, id: string, part: Part, { item, offset }: Position, bytes: number): Promise<Piece[]> {
    return (await this.#askIfPresent("pieces", room, id, part, { item, offset }, bytes)) ?? [];
  }

  async list(room: string, filter: RunFilter): Promise<StoredRun[]> {
    return parseRuns(await this.#askIfPresent("list", room, filter));
  }

  async queued(room: string, queues: readonly string[], after: number, limit: number): Promise<StoredRun[]> {
    return parseRuns(await this.#askIfPresent("queued", room, queues, after, limit));
  }

  async overdue(room: string, now: number, limit: number): Promise<StoredRun[]> {
    return parseRuns(await this.#askIfPresent("overdue", room, now, limit));
  }

  async open(room: string): ReturnType<Store["open"]> {
    const found = await this.#askIfPresent("open", room);
    return { active: parseRuns(found?.active), queuedToolkits: found?.queuedToolkits ?? [] };
  }

  async roomsOf(subject?: string): Promise<string[]> {
    return (await this.#askIfPresent("roomsOf", subject)) ?? [];
  }

  async sweep(now: number): Promise<void> {
    while (!this.#closed && (await this.#askIfPresent("sweep", now)));
  }

  /** Of these and the stored ones, it keeps the later for each subject. */
  saveRevocations(revocations: readonly Ban[]): Promise<void> {
    return this.#ask("saveRevocations", [revocations]);
  }

  /** Finishes the writes that were asked for, and frees the folder. */
  close(): Promise<void> {
    this.#closed ??= this.#thread?.close() ?? Promise.resolve();
    return this.#closed;
  }

  /** It looks each time, since a server that had the folder before may have made the file after this one started. */
  #isAbsent(): boolean {
    const location = this.#location;
    if (location.named || (this.#thread && !this.#thread.end)) return false;
    return !mayExist(location.file, location);
  }

  #running(): StoreThread {
    if (this.#closed) throw new ToolError("unavailable", "The server's store is closed.");
    const end = this.#thread?.end;
    if (this.#thread && (!end || performance.now() < end.at + REOPEN_PAUSE)) return this.#thread;
    this.#thread = new StoreThread({ location: this.#location, limits: this.#limits });
    // A failure reaches those who asked for something.
    this.#thread.opened.then(this.#events.onOpen, () => {});
    return this.#thread;
  }

  #askIfPresent<Name extends keyof Operations>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<ReturnType<Operations[Name]>> | undefined {
    return this.#isAbsent() ? undefined : this.#ask(name, args);
  }

  async #ask<Name extends keyof Operations>(
    name: Name,
    args: Parameters<Operations[Name]>,
  ): Promise<ReturnType<Operations[Name]>> {
    try {
      return await this.#running().ask(name, args, 0);
    } catch (error) {
      throw this.#refusalFor(error);
    }
  }

  #refusalFor(error: unknown): ToolError {
    if (isToolError(error)) return error;
    const reason = reasonOf(error);
    this.#events.onFault(reason);
    return new ToolError("unavailable", `The server's store cannot be used: ${reason}.`);
  }
}
