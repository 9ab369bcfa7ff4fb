import { onAbort } from "../../../src/abort.js";
import type { PersonRequest } from "../../../src/toolkit/person.js";
import { type Context, isToolError, person, type Room, ToolError, toolkit } from "../../index.js";
import type { User } from "./user.js";

/** A running call of a client whose user can be asked. */
export interface Seat {
  /** For the call's `onWaiting`. */
  waits(waiting: boolean, callId: string): void;
  leave(): void;
}

interface Entry {
  readonly user: User;
  /** Set while the call waits for a person. */
  callId?: string;
  /** The requests that its user has been given and has not answered. */
  open: number;
}

const desks = new WeakMap<Room, Promise<Desk | undefined>>();

/** Hosts `person` in `room` at the first use. `undefined` if the token lacks the `approve` grant. */
export function deskIn(room: Room): Promise<Desk | undefined> {
  const open = async (): Promise<Desk | undefined> => {
    const desk = new Desk(room);
    try {
      await room.host(desk.toolkit);
      return desk;
    } catch (error) {
      if (!isToolError(error) || error.code !== "denied") desks.delete(room);
      return undefined;
    }
  };
  const opened = desks.get(room) ?? open();
  desks.set(room, opened);
  return opened;
}

/** Takes the requests for a person that come to one participant, and gives each to the user whose call caused it. */
class Desk {
  readonly toolkit = toolkit(person, {
    ask: (request, ctx) => this.#serve(request, ctx, (user) => user.ask(request, ctx.signal)),
    approve: (request, ctx) => this.#serve(request, ctx, (user) => user.approve(request, ctx.signal)),
  });
  readonly #room: Room;
  readonly #entries = new Set<Entry>();
  /** Requests that have overtaken the news that their call waits. */
  readonly #early = new Set<() => void>();

  constructor(room: Room) {
    this.#room = room;
  }

  seat(user: User): Seat {
    const entry: Entry = { user, open: 0 };
    this.#entries.add(entry);
    return {
      waits: (waiting, callId) => {
        entry.callId = waiting ? callId : undefined;
        this.#wake();
      },
      leave: () => {
        this.#entries.delete(entry);
        this.#wake();
      },
    };
  }

  async #serve<T>(request: PersonRequest, { signal }: Context, put: (user: User) => Promise<T>): Promise<T> {
    const entry = await this.#find(request, signal);
    entry.open++;
    try {
      return await put(entry.user);
    } finally {
      entry.open--;
    }
  }

  async #find({ caller, onBehalfOf, callId }: PersonRequest, signal: AbortSignal): Promise<Entry> {
    const { id } = this.#room.self;
    while ((caller.id === id || onBehalfOf?.id === id) && this.#entries.size > 0) {
      signal.throwIfAborted();
      const waiting = [...this.#entries].filter((entry) => entry.callId !== undefined);
      // A nested call names only the participant that it is for, so it goes to the first call that has no request yet.
      const [found] =
        caller.id === id ? waiting.filter((entry) => entry.callId === callId) : waiting.sort((a, b) => a.open - b.open);
      if (found) return found;
      await this.#news(signal);
    }
    throw new ToolError("denied", "An MCP client's user answers only for that client's own calls.");
  }

  #news(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#early.delete(wake);
        unlisten();
        resolve();
      };
      const unlisten = onAbort(signal, wake);
      this.#early.add(wake);
    });
  }

  #wake(): void {
    for (const wake of [...this.#early]) wake();
  }
}
