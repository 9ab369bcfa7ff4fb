// The store's reads, in its thread. Runs and keys go back as the JSON in which they are kept. Each query names its index,
// so that a change to the tables cannot turn it into a scan unnoticed.

import { RUN_STATES } from "../../../protocol/values/run-state.js";
import type { Piece, Position } from "../../../protocol/wire/keeper-messages.js";
import { type Part, piecesFrom, type RunFilter, toolkitOfQueue } from "../../../src/runs/store.js";
import type { Database } from "./database.js";
import type { Journal } from "./journal.js";
import { fromColumn, toColumn } from "./schema.js";

type PieceRow = [item: number, offset: number, count: number, data: Uint8Array];
type RunRow = [body: string, position: number];

const PIECES = "SELECT item, offset, count, data FROM pieces WHERE run = ? AND part = ?";
const PIECE_AT = `${PIECES} AND (item, offset) <= (?, ?) ORDER BY item DESC, offset DESC LIMIT 1`;
const PIECE_AFTER = `${PIECES} AND (item, offset) > (?, ?) ORDER BY item, offset LIMIT 1`;

const bodyOf = ([body]: [string] | RunRow): string => body;
/** SQLite takes no infinite `LIMIT`. */
const finite = (limit: number): number => Math.min(limit, Number.MAX_SAFE_INTEGER);

/** One range of an index for each role of the subject and each state, which SQLite merges as it reads. */
function listQuery({ subject, name, state, key }: RunFilter): string {
  const roles = subject === undefined ? [key === undefined ? "room" : "owner"] : ["owner", "user"];
  const suffix = key !== undefined ? "_key" : name !== undefined ? "_name" : "";
  const anyState = key === undefined ? RUN_STATES.map((each) => `state = '${each}'`) : ["state <> 'uploading'"];
  const ranges = roles.flatMap((role) =>
    (state ? ["state = ?7"] : anyState).map((ofState) => {
      const terms = ["room = ?1", "position < ?2", ofState];
      if (subject !== undefined) terms.push(`${role} = ?4`);
      if (name !== undefined) terms.push("name = ?5");
      if (key !== undefined) terms.push("key = ?6");
      return `SELECT body, position FROM runs INDEXED BY runs_by_${role}${suffix} WHERE ${terms.join(" AND ")}`;
    }),
  );
  return `${ranges.join(" UNION ALL ")} ORDER BY position DESC LIMIT ?3`;
}

/** The reads that find what is in the journal. The others search the tables alone. */
export const BY_NAME: readonly (keyof Reads)[] = ["run", "keys", "pieces"];

export class Reads {
  readonly #database: Database;
  readonly #journal: Journal;

  constructor(database: Database, journal: Journal) {
    this.#database = database;
    this.#journal = journal;
  }

  run(room: string, id: string): string | undefined {
    const sql = "SELECT body FROM runs WHERE room = ? AND id = ?";
    const names = [toColumn(room), toColumn(id)] as const;
    return this.#journal.run(...names)?.run[4] ?? this.#database.get<[string]>(sql, ...names)?.[0];
  }

  keys(room: string, hashes: readonly string[]): string[] {
    const sql = "SELECT body FROM keys WHERE room = ? AND hash = ?";
    return hashes.flatMap((hash) => {
      const names = [toColumn(room), toColumn(hash)] as const;
      return this.#journal.key(...names)?.[3] ?? this.#database.get<[string]>(sql, ...names)?.[0] ?? [];
    });
  }

  pieces(room: string, id: string, part: Part, from: Position, bytes: number): Piece[] {
    const held = this.#journal.run(toColumn(room), toColumn(id))?.pieces;
    if (!held) return this.#piecesInTable(room, id, part, from, bytes);
    const ofPart = held.filter((piece) => piece[0] === part);
    // Copies, since each is a view of a larger buffer, all of which would be sent.
    const all = ofPart.map(([, item, offset, count, data]) => ({ item, offset, count, data: new Uint8Array(data) }));
    return piecesFrom(all, from, bytes);
  }

  /** One row at a time, since libsql would fetch a hundred ahead, whatever their size. */
  #piecesInTable(room: string, id: string, part: Part, from: Position, bytes: number): Piece[] {
    const database = this.#database;
    const run = database.get<[number]>(
      "SELECT number FROM runs WHERE room = ? AND id = ?",
      toColumn(room),
      toColumn(id),
    );
    if (!run) return [];
    const find = (sql: string, { item, offset }: Position): Piece | undefined => {
      const row = database.get<PieceRow>(sql, run[0], part, item, offset);
      return row && { item: row[0], offset: row[1], count: row[2], data: row[3] };
    };
    const pieces: Piece[] = [];
    for (let size = 0; size < bytes; ) {
      const last = pieces.at(-1);
      const piece = last ? find(PIECE_AFTER, last) : (find(PIECE_AT, from) ?? find(PIECE_AFTER, from));
      if (!piece) break;
      pieces.push(piece);
      size += piece.data.length;
    }
    return pieces;
  }

  list(room: string, filter: RunFilter): string[] {
    const { subject, name, key, state, before = Infinity, limit } = filter;
    const texts = [subject, name, key, state].map((text) => (text === undefined ? null : toColumn(text)));
    while (texts.at(-1) === null) texts.pop();
    return this.#database.all<RunRow>(listQuery(filter), toColumn(room), before, finite(limit), ...texts).map(bodyOf);
  }

  queued(room: string, queues: readonly string[], after: number, limit: number): string[] {
    const sql = `SELECT body, position FROM runs INDEXED BY runs_by_queue
      WHERE room = ? AND queue = ? AND position > ? ORDER BY position LIMIT ?`;
    return [...new Set(queues)]
      .flatMap((queue) => this.#database.all<RunRow>(sql, toColumn(room), toColumn(queue), after, finite(limit)))
      .sort((a, b) => a[1] - b[1])
      .slice(0, limit)
      .map(bodyOf);
  }

  overdue(room: string, now: number, limit: number): string[] {
    const sql = "SELECT body FROM runs INDEXED BY runs_by_start WHERE room = ? AND start_by <= ? LIMIT ?";
    return this.#database.all<[string]>(sql, toColumn(room), now, finite(limit)).map(bodyOf);
  }

  open(room: string): { active: string[]; queuedToolkits: string[] } {
    const active =
      "SELECT body FROM runs INDEXED BY runs_active WHERE room = ? AND active IS NOT NULL ORDER BY position";
    const next = "SELECT queue FROM runs INDEXED BY runs_by_queue WHERE room = ? AND queue >= ? ORDER BY queue LIMIT 1";
    const queuedToolkits: string[] = [];
    // "!" follows the space, so each step skips all the queues of one toolkit.
    for (let from = ""; ; ) {
      const queue = this.#database.get<[string]>(next, toColumn(room), from)?.[0];
      if (queue === undefined) break;
      queuedToolkits.push(fromColumn(toolkitOfQueue(queue)));
      from = `${toolkitOfQueue(queue)}!`;
    }
    return { active: this.#database.all<[string]>(active, toColumn(room)).map(bodyOf), queuedToolkits };
  }

  roomsOf(subject?: string): string[] {
    if (subject === undefined)
      return this.#database
        .all<[string]>("SELECT DISTINCT room FROM usage WHERE runs > 0")
        .map(([room]) => fromColumn(room));
    const open = "state IN ('uploading', 'queued', 'waiting', 'running')";
    const sql = `SELECT room FROM runs INDEXED BY runs_by_owner WHERE owner = ?1 AND ${open}
      UNION SELECT room FROM runs INDEXED BY runs_by_user WHERE user = ?1 AND ${open}`;
    return this.#database.all<[string]>(sql, toColumn(subject)).map(([room]) => fromColumn(room));
  }
}
