// The calls that wait for a slot of a pool. A call stays at its caller, and only a ticket waits here. Tickets that would
// go to the same hosts share a line. A pool's lines are kept in the order of their first tickets, so the oldest ticket for a
// host is in the first line that reaches it.
import { mayCall } from "../../protocol/values/grants.js";
import { splitName } from "../../protocol/values/names.js";
import type { KeeperNotice, QueueReply, QueueRequest } from "../../protocol/wire/keeper-messages.js";
import { subjectOf } from "../switch/identity/principal.js";
import type { Member } from "../switch/member.js";
import type { ParticipantSession } from "../switch/session.js";

export interface Ticket {
  readonly line: Line;
  /** When its call began to wait, by the wall clock. */
  readonly since: number;
  /** Unset once it has been answered. */
  answer: ((reply: QueueReply) => void) | undefined;
}

export class Line {
  readonly session: ParticipantSession;
  /** That of its first ticket, by which it has its place among the pool's lines. Infinity while it has none. */
  since = Infinity;
  readonly #name: string;
  readonly #user: string;
  /** The oldest first. Answered tickets stay until they are most of it, and all before `#front` are answered. */
  #tickets: Ticket[] = [];
  #front = 0;
  #waiting = 0;
  readonly #onChange: () => void;

  constructor(session: ParticipantSession, { name, user }: QueueRequest, onChange: () => void) {
    this.#onChange = onChange;
    this.session = session;
    this.#name = name;
    this.#user = user;
  }

  get first(): Ticket | undefined {
    while (this.#front < this.#tickets.length && !this.#tickets[this.#front]?.answer) this.#front++;
    return this.#tickets[this.#front];
  }

  get length(): number {
    return this.#waiting;
  }

  /** Whether its calls may go to that member of the pool. */
  reaches(host: Member): boolean {
    const [toolkit, tool] = splitName(this.#name);
    const hosted = host.toolkits.get(toolkit);
    if (!hosted?.pool || !hosted.listed || hosted.personal || hosted.state !== "hosted") return false;
    return (
      hosted.described.tools.includes(tool) &&
      mayCall(this.session.member.principal.grants, this.#name, subjectOf(host), this.#user)
    );
  }

  add(since: number, answer: Ticket["answer"]): Ticket {
    const ticket = { line: this, since, answer };
    const tickets = this.#tickets;
    // Most go to the back. One whose slot was taken by another returns near the front.
    if (since >= (tickets.at(-1)?.since ?? since) - 1) tickets.push(ticket);
    else {
      const place = placeAfter(tickets, since);
      tickets.splice(place, 0, ticket);
      this.#front = Math.min(this.#front, place);
    }
    this.#waiting++;
    this.#onChange();
    return ticket;
  }

  answer(ticket: Ticket, reply: QueueReply): void {
    const { answer } = ticket;
    if (!answer) return;
    ticket.answer = undefined;
    if (this.#tickets.length > 2 * --this.#waiting + 64) {
      this.#tickets = this.#tickets.filter((each) => each.answer);
      this.#front = 0;
    }
    this.#onChange();
    answer(reply);
  }

  answerAll(reply: QueueReply): void {
    for (const ticket of [...this.#tickets]) this.answer(ticket, reply);
  }
}

/** The index of the first of `list`, which is in order, that began to wait after `since`. */
function placeAfter(list: readonly { readonly since: number }[], since: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((list[middle]?.since as number) <= since) low = middle + 1;
    else high = middle;
  }
  return low;
}

interface Pool {
  readonly byKey: Map<string, Line>;
  /** The one with the oldest ticket first. */
  readonly lines: Line[];
}

/** The lines of all pools in one room. */
export class PoolLines {
  readonly #byToolkit = new Map<string, Pool>();

  /** Follow it with the line's `add`. */
  lineFor(session: ParticipantSession, request: QueueRequest): Line {
    const [toolkit] = splitName(request.name);
    const pool: Pool = this.#byToolkit.get(toolkit) ?? { byKey: new Map(), lines: [] };
    const { byKey, lines } = pool;
    const key = `${session.slot} ${request.name} ${request.user}`;
    const move = (): void => {
      const since = line.first?.since ?? Infinity;
      if (since === line.since) return;
      if (line.since < Infinity) lines.splice(lines.lastIndexOf(line, placeAfter(lines, line.since) - 1), 1);
      line.since = since;
      if (since < Infinity) lines.splice(placeAfter(lines, since), 0, line);
      else if (byKey.delete(key) && byKey.size === 0) this.#byToolkit.delete(toolkit);
    };
    const line = byKey.get(key) ?? new Line(session, request, move);
    byKey.set(key, line);
    this.#byToolkit.set(toolkit, pool);
    return line;
  }

  /** A line lasts only while a ticket waits in it. */
  has(toolkit: string): boolean {
    return this.#byToolkit.has(toolkit);
  }

  of(toolkit: string): Line[] {
    return [...(this.#byToolkit.get(toolkit)?.lines ?? [])];
  }

  oldestFor(host: Member, toolkit: string): Ticket | undefined {
    return this.#byToolkit.get(toolkit)?.lines.find((line) => line.reaches(host))?.first;
  }

  countFor(host: Member, toolkit: string): number {
    return this.of(toolkit).reduce((count, line) => count + (line.reaches(host) ? line.length : 0), 0);
  }

  /** Tells those who wait that the line has moved, which restarts their calls' idle time. */
  tellMoved(toolkit: string): void {
    for (const session of new Set(this.of(toolkit).map((line) => line.session)))
      session.keeperChannel.notify({ op: "moved", toolkit } satisfies KeeperNotice);
  }
}
