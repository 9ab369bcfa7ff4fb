import type { Socket } from "../../protocol/link.js";
import { MAX_NAME_LENGTH, type Refusal } from "../../protocol/messages.js";
import { Connection } from "./connection.js";
import type { Verified } from "./credentials.js";
import { RateLimit } from "./rate-limit.js";
import { Room } from "./room.js";
import type { Shared, SwitchSettings } from "./settings.js";

const MAX_TOOLKITS = 256;

const full = (message: string, retryAfter?: number): Refusal => ({
  code: "overloaded",
  message,
  retry: "yes",
  retryAfter,
});

/** The rooms of one server. It checks who may call what and forwards frames, and holds nothing that a call needs. */
export class Switch {
  readonly shared: Shared;
  readonly rooms = new Map<string, Room>();
  readonly #connections = new Set<Connection>();
  readonly #connectionRate: RateLimit;
  #closed = false;

  constructor(settings: SwitchSettings) {
    const { limits, clock } = settings;
    // A participant's entry in the catalog has to fit in one frame.
    if (limits.maxToolkits > MAX_TOOLKITS) throw new TypeError(`maxToolkits cannot be above ${MAX_TOOLKITS}.`);
    this.shared = { ...settings, bytes: 0, members: 0, callRate: new RateLimit(limits.maxCallsPerSecond, clock) };
    this.#connectionRate = new RateLimit(limits.maxConnectionsPerSecond, clock);
  }

  /** Takes a new socket. Its owner passes on its messages and its end. */
  accept(room: string, socket: Socket, address: string): Connection {
    const connection = new Connection(this, room, socket);
    this.#connections.add(connection);
    const refusal = this.#refusalFor(room, address);
    if (refusal) connection.refuse(refusal);
    return connection;
  }

  forget(connection: Connection): void {
    this.#connections.delete(connection);
  }

  /** The room for a verified `hello`, with that participant's older connection closed. */
  admit(name: string, { identity: { id }, bearer }: Verified, epoch: number): Room | Refusal {
    const { maxRooms, maxParticipants, maxSubjectParticipants, maxConnections } = this.shared.limits;
    const known = this.rooms.get(name)?.members.get(id);
    if (known && epoch <= known.epoch)
      return { code: "unavailable", message: "A newer connection has taken over.", retry: "yes" };
    known?.session?.connection.close("dead");

    let room = this.rooms.get(name);
    if (room?.members.has(id)) return room;
    if (room && room.members.size >= maxParticipants)
      return full(`The room is at maxParticipants (${maxParticipants}).`);
    if ((room?.shares.get(bearer)?.members ?? 0) >= maxSubjectParticipants)
      return full(`Your subject is at maxSubjectParticipants (${maxSubjectParticipants}) in this room.`);
    if (!room && this.rooms.size >= maxRooms) return full(`The server is at maxRooms (${maxRooms}).`);
    if (this.shared.members >= 2 * maxConnections)
      return full(`The server waits for more than maxConnections (${maxConnections}) to return.`);
    room ??= new Room(name, this.shared, () => this.rooms.delete(name));
    this.rooms.set(name, room);
    return room;
  }

  /** Closes every connection. It says goodbye for nobody, so calls resume with the next server. */
  close(): void {
    this.#closed = true;
    const connections = [...this.#connections];
    // No link may tell of another's end.
    for (const { link } of connections) link.stop();
    for (const connection of connections) connection.close("refused");
    for (const room of this.rooms.values()) for (const member of room.members.values()) room.remove(member, "gone");
  }

  #refusalFor(room: string, address: string): Refusal | undefined {
    const { maxConnections, maxConnectionsPerSecond } = this.shared.limits;
    if (this.#closed) return { code: "unavailable", message: "The server is closing.", retry: "yes" };
    if (room.length === 0 || room.length > MAX_NAME_LENGTH || /\p{Cc}/u.test(room)) {
      return {
        code: "not_found",
        message: `A room's name has 1 to ${MAX_NAME_LENGTH} characters, and no control characters.`,
      };
    }
    if (this.#connections.size > maxConnections) return full(`The server is at maxConnections (${maxConnections}).`);
    const wait = this.#connectionRate.take(address);
    return wait > 0 ? full(`You are over maxConnectionsPerSecond (${maxConnectionsPerSecond}).`, wait) : undefined;
  }
}
