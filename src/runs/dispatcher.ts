// Shares out hosts' slots. Once anything waits for a toolkit, its hosts report how many slots they have free, and each
// free slot goes to whatever has waited longest: a queued run, or a call's ticket. So nothing waits while a host that could
// take it is free. A count that is briefly too high does no harm, since a full host hands the work back.
//
// A service's slots are shared by all its rooms, so it is also told how many this room could use, and reports those that
// it has set aside for it.
import { splitName } from "../../protocol/values/names.js";
import type { Envelope } from "../../protocol/wire/envelope.js";
import type { KeeperNotice, QueueReply, QueueRequest } from "../../protocol/wire/keeper-messages.js";
import type { SlotGate } from "../switch/calls/pair.js";
import { subjectOf } from "../switch/identity/principal.js";
import type { Member } from "../switch/member.js";
import type { ParticipantSession } from "../switch/session.js";
import type { AssignResult, RunAttempts } from "./attempts.js";
import { STORE_RETRY } from "./live-runs.js";
import { type HostIndex, isReady, queuesFor } from "./placement.js";
import { type Line, PoolLines, type Ticket } from "./pool-lines.js";
import { QueueCursor } from "./queue-cursor.js";
import type { RoomContext } from "./room-context.js";
import type { StoredRun } from "./store.js";

/** How long a slot is kept for the caller that was given it. */
const RESERVATION_TIME = 2000;
/** How long a call that cannot wait does wait, for hosts that have not yet said what they have free. */
const FIRST_REPORT_TIME = 2000;
/** Those who wait are told that their line has moved at most this often. */
const MOVED_PERIOD = 50;
const MAX_PREPARING = 64;

/** A slot that a caller has been given, and has not yet used. */
interface Reservation {
  readonly caller: ParticipantSession;
  readonly end: () => void;
}

/** One toolkit at one connection. */
interface HostSlots extends SlotGate {
  readonly session: ParticipantSession;
  readonly toolkit: string;
  readonly cursor: QueueCursor;
  readonly reservations: Set<Reservation>;
  state: "unasked" | "asked" | "reporting";
  /** As it last reported, less the calls that have been let through since. */
  free: number;
  reports: number;
  /** Runs that are being read for it, that it has been sent, and that its last report took into account. */
  preparing: number;
  sent: number;
  seen: number;
  /** What a service was last told that the room could use. */
  wanted: number;
}

function available({ free, preparing, sent, seen, reservations }: HostSlots): number {
  return preparing >= MAX_PREPARING ? 0 : free - preparing - Math.max(0, sent - seen) - reservations.size;
}

const isService = ({ session }: HostSlots): boolean => session.member.principal.identity.service === true;

export class Dispatcher {
  /** The toolkits that may have queued runs. */
  readonly queuedToolkits = new Set<string>();
  readonly #context: RoomContext;
  readonly #hosts: HostIndex;
  readonly #attempts: RunAttempts;
  readonly #lines = new PoolLines();
  /** The runs that are being read for some host. */
  readonly #preparing = new Set<string>();
  readonly #moved = new Set<string>();
  readonly #demandChanged = new Set<HostSlots>();
  /** For each call that cannot wait: gives it up if all members of its pool have said that they are full. */
  readonly #impatient = new Set<() => void>();
  /** How many pages of queued runs are being read. */
  #reading = 0;
  readonly #timers = new Set<() => void>();

  constructor(context: RoomContext, hosts: HostIndex, attempts: RunAttempts) {
    this.#context = context;
    this.#hosts = hosts;
    this.#attempts = attempts;
  }

  /** Runs are being read from the store, or will be again once that works. */
  get reading(): boolean {
    return this.#reading + this.#preparing.size > 0;
  }

  /** A run has been queued, or is back in its queue. */
  add(run: StoredRun): void {
    const [toolkit] = splitName(run.name);
    this.queuedToolkits.add(toolkit);
    this.#preparing.delete(run.id);
    const takers = this.#takersOf(run, toolkit).map((member) => this.#slotsOf(member, toolkit));
    const idle = takers.filter((slots) => !slots.cursor.behind && available(slots) > 0);
    if (idle.length > 0) {
      this.#assign(
        idle.reduce((best, slots) => (available(slots) > available(best) ? slots : best)),
        run,
      );
      return;
    }
    for (const slots of takers) {
      slots.cursor.goBackTo(run.order);
      this.#offer(slots);
    }
  }

  /** Answers when the call may go to a member of its pool. Gives the function that ends the wait. */
  queue(session: ParticipantSession, request: QueueRequest, answer: (reply: QueueReply) => void): () => void {
    const [toolkit] = splitName(request.name);
    // The user matters only for a grant with `@self`, at a host of that subject. So calls for many users share one line.
    const userHosts = [...this.#hosts.sharedHostsOf(toolkit)].some((host) => subjectOf(host) === request.user);
    const line = this.#lines.lineFor(session, userHosts ? request : { ...request, user: "" });
    const ticket = line.add(request.now ? 0 : this.#context.shared.clock.wall() - request.waited, answer);
    const pool = this.#poolOf(line, toolkit);
    for (const slots of pool.sort((a, b) => available(b) - available(a))) this.#offer(slots);
    const giveUp = (): void => {
      this.#impatient.delete(giveUpIfFull);
      line.answer(ticket, { verdict: "busy" });
    };
    const giveUpIfFull = (): void => void (pool.every(({ state }) => state === "reporting") && giveUp());
    if (request.now) {
      // A service says what it has only after it has heard of this call.
      for (const slots of pool) if (isService(slots) && slots.state === "reporting") slots.state = "asked";
      this.#impatient.add(giveUpIfFull);
      giveUpIfFull();
      if (this.#impatient.has(giveUpIfFull)) this.#after(FIRST_REPORT_TIME, giveUp);
    }
    return giveUp;
  }

  /** A caller has no use for a slot that it was given at that host. */
  giveBack(caller: ParticipantSession, host: string, toolkit: string): void {
    const slots = this.#context.room()?.members.get(host)?.session?.slotGates?.get(toolkit) as HostSlots | undefined;
    if (slots && this.#endReservation(slots, caller)) this.#offer(slots);
  }

  report(session: ParticipantSession, toolkit: string, free: number, seen: number): void {
    const slots = session.slotGates?.get(toolkit) as HostSlots | undefined;
    // One that answers an earlier connection's question may come on this one, and no more would follow it.
    if (!slots || slots.state === "unasked") return;
    Object.assign(slots, { state: "reporting", free, seen, reports: slots.reports + 1 });
    this.#offer(slots);
    for (const giveUpIfFull of this.#impatient) giveUpIfFull();
  }

  /** A member has come, gone or changed one of these toolkits. */
  hostChanged(member: Member, toolkits: Iterable<string>): void {
    for (const toolkit of toolkits) {
      const ready = isReady(member, toolkit);
      const lines = this.#lines.of(toolkit);
      for (const line of lines) if (!this.#hasReadyHost(line, toolkit)) this.#poolOf(line, toolkit);
      const own = member.session?.slotGates?.get(toolkit) as HostSlots | undefined;
      if (own) this.#noteDemand(own);
      // If it hosts the toolkit again, it is asked again, and both sides count afresh.
      if (!member.toolkits.has(toolkit)) member.session?.slotGates?.delete(toolkit);
      const queued = this.queuedToolkits.has(toolkit);
      if (!queued && lines.length === 0) continue;
      if (ready) this.#offerAnew([member], toolkit, queued);
      else {
        // What waited for this host may now go to another.
        if (lines.length > 0) this.#offerAnew(this.#othersThan(member, toolkit), toolkit, false);
        if (queued) this.#passOnRuns(member, toolkit);
      }
    }
  }

  close(): void {
    for (const cancel of this.#timers) cancel();
  }

  #othersThan(member: Member, toolkit: string): Member[] {
    const hosts = [
      ...this.#hosts.sharedHostsOf(toolkit),
      ...(this.#context.room()?.membersOf(subjectOf(member)) ?? []),
    ];
    return hosts.filter((host) => isReady(host, toolkit));
  }

  #offerAnew(hosts: Member[], toolkit: string, fromFirstRun: boolean): void {
    for (const host of hosts) {
      const slots = this.#slotsOf(host, toolkit);
      if (fromFirstRun) slots.cursor.goBackTo(0);
      this.#offer(slots);
    }
  }

  /** Has the other hosts read their queues again, unless one read shows that no run can have waited for this one. */
  #passOnRuns(member: Member, toolkit: string): void {
    const { store, name } = this.#context;
    const done = (mayWait: boolean): void => {
      this.#reading--;
      if (mayWait) this.#offerAnew(this.#othersThan(member, toolkit), toolkit, true);
    };
    this.#reading++;
    store.queued(name, queuesFor(member, toolkit), -1, 1).then(
      (runs) => done(runs.length > 0),
      () => done(true),
    );
  }

  #hasReadyHost(line: Line, toolkit: string): boolean {
    for (const host of this.#hosts.sharedHostsOf(toolkit))
      if (isReady(host, toolkit) && line.reaches(host)) return true;
    return false;
  }

  #takersOf(run: StoredRun, toolkit: string): Member[] {
    return this.#hosts.takersAmong(this.#hosts.hostsFor(run), toolkit);
  }

  /** The members that a line waits for. If there are none, its callers are told so, and choose afresh. */
  #poolOf(line: Line, toolkit: string): HostSlots[] {
    const members = [...this.#hosts.sharedHostsOf(toolkit)].filter((member) => line.reaches(member));
    const ready = members.filter((member) => isReady(member, toolkit));
    if (ready.length === 0) line.answerAll({ verdict: members.length > 0 ? "away" : "none" });
    return ready.map((member) => this.#slotsOf(member, toolkit));
  }

  #slotsOf(member: Member, toolkit: string): HostSlots {
    const session = member.session as ParticipantSession;
    const known = session.slotGates?.get(toolkit) as HostSlots | undefined;
    if (known) return known;
    const { store, name } = this.#context;
    const slots: HostSlots = {
      session,
      toolkit,
      cursor: new QueueCursor((after, limit) => store.queued(name, queuesFor(member, toolkit), after, limit)),
      reservations: new Set(),
      state: "unasked",
      free: 0,
      reports: 0,
      preparing: 0,
      sent: 0,
      seen: 0,
      wanted: 0,
      inDemand: () => slots.wanted + this.#demandFor(slots) > 0,
      reset: () => void Object.assign(slots, { state: "unasked", free: 0, sent: 0, seen: 0 }),
      turnsAway: (caller, options) => this.#turnsAway(slots, caller as ParticipantSession, options),
    };
    session.slotGates = (session.slotGates ?? new Map()).set(toolkit, slots);
    return slots;
  }

  #turnsAway(slots: HostSlots, caller: ParticipantSession, { to, holds }: Envelope): boolean {
    const { session, toolkit, cursor } = slots;
    const hosted = session.member.toolkits.get(toolkit);
    if (to || !caller.member.usesKeeper || !hosted?.pool || hosted.personal) return false;
    if (this.#endReservation(slots, caller)) {
      this.#countUsed(slots);
      return false;
    }
    // A call that must not wait, since its own chain holds a slot, goes before all who do.
    if (typeof holds === "string" && holds.split(" ").includes(toolkit)) return false;
    const contended =
      slots.reservations.size > 0 ||
      cursor.next !== undefined ||
      this.#lines.oldestFor(session.member, toolkit) !== undefined;
    return contended && available(slots) <= 0;
  }

  /** The host reports anew when the call reaches it. A call that ends on the way must not take the slot with it. */
  #countUsed(slots: HostSlots): void {
    const { reports } = slots;
    slots.free--;
    this.#noteDemand(slots);
    this.#after(RESERVATION_TIME, () => {
      if (slots.reports !== reports) return;
      slots.free++;
      this.#offer(slots);
    });
  }

  #endReservation({ reservations }: HostSlots, caller: ParticipantSession): boolean {
    for (const reservation of reservations) {
      if (reservation.caller !== caller) continue;
      reservation.end();
      return true;
    }
    return false;
  }

  /** Gives a host's free slots to those who have waited longest. */
  #offer(slots: HostSlots): void {
    const { session, toolkit, cursor } = slots;
    const { member } = session;
    this.#noteDemand(slots);
    while (
      session.slotGates?.get(toolkit) === slots &&
      member.session === session &&
      isReady(member, toolkit) &&
      !this.#context.closed
    ) {
      if (slots.state !== "unasked" && available(slots) <= 0) {
        // That something waits is enough to know. Every full host would otherwise look at each run that comes or goes.
        if (!cursor.next) this.#nextRun(slots);
        return;
      }
      const run = this.#nextRun(slots);
      const ticket = this.#lines.oldestFor(member, toolkit);
      if (!run && !ticket) return;
      if (slots.state === "unasked") {
        slots.state = "asked";
        session.keeperChannel.notify({ op: "watch", toolkit } satisfies KeeperNotice);
      }
      if (available(slots) <= 0) return;
      if (run && run.createdAt <= (ticket?.since ?? Infinity)) {
        cursor.advance();
        this.#assign(slots, run);
      } else this.#reserve(slots, ticket as Ticket);
      this.#noteMoved(toolkit);
    }
  }

  /** The oldest queued run that this host may take, among those that have been read. */
  #nextRun(slots: HostSlots): StoredRun | undefined {
    const { session, toolkit, cursor } = slots;
    for (let run = cursor.next; run; run = cursor.next) {
      const taken = this.#preparing.has(run.id) || this.#attempts.hostOf(run.id) !== undefined;
      if (!taken && this.#takersOf(run, toolkit).includes(session.member)) return run;
      cursor.advance();
    }
    const filled = cursor.fill();
    const offer = (): void => {
      this.#reading--;
      this.#offer(slots);
    };
    if (filled) this.#reading++;
    filled?.then(offer, () => this.#after(STORE_RETRY, offer));
    return undefined;
  }

  /** The work that is on its way to that host, and all that might follow. */
  #demandFor(slots: HostSlots): number {
    const { session, toolkit, cursor, preparing, reservations } = slots;
    if (session.slotGates?.get(toolkit) !== slots || !isReady(session.member, toolkit)) return 0;
    return preparing + reservations.size + cursor.length + this.#lines.countFor(session.member, toolkit);
  }

  #noteDemand(slots: HostSlots): void {
    if (!isService(slots)) return;
    if (this.#demandChanged.size === 0) this.#context.shared.clock.defer(() => this.#tellDemand());
    this.#demandChanged.add(slots);
  }

  #tellDemand(): void {
    for (const slots of this.#demandChanged) {
      const { session, toolkit, wanted } = slots;
      const count = this.#demandFor(slots);
      slots.wanted = count;
      if (count !== wanted) session.keeperChannel.notify({ op: "want", toolkit, count } satisfies KeeperNotice);
    }
    this.#demandChanged.clear();
  }

  #assign(slots: HostSlots, run: StoredRun): void {
    if (this.#attempts.assignAtOnce(slots.session, run.id)) {
      slots.sent++;
      this.#noteDemand(slots);
      return;
    }
    this.#preparing.add(run.id);
    slots.preparing++;
    const done = (result: AssignResult | "failed"): void => {
      slots.preparing--;
      if (result === "sent") slots.sent++;
      // While the store fails, the run is left alone for a moment.
      if (result === "failed") this.#after(STORE_RETRY, () => this.add(run));
      else if (result === "declined") this.add(run);
      else this.#preparing.delete(run.id);
      // Other hosts have most likely taken the rest of the page too, and each run would be read to find that out.
      if (result === "unneeded") slots.cursor.readAgain();
      this.#offer(slots);
    };
    this.#attempts.assign(slots.session, run.id).then(done, () => done("failed"));
  }

  #reserve(slots: HostSlots, ticket: Ticket): void {
    const cancel = this.#after(RESERVATION_TIME, () => {
      reservation.end();
      this.#offer(slots);
    });
    const reservation: Reservation = {
      caller: ticket.line.session,
      end() {
        cancel();
        slots.reservations.delete(reservation);
      },
    };
    slots.reservations.add(reservation);
    ticket.line.answer(ticket, { verdict: "slot", host: slots.session.member.id });
  }

  #noteMoved(toolkit: string): void {
    if (this.#moved.has(toolkit) || !this.#lines.has(toolkit)) return;
    this.#moved.add(toolkit);
    this.#after(MOVED_PERIOD, () => {
      this.#moved.delete(toolkit);
      this.#lines.tellMoved(toolkit);
    });
  }

  #after(ms: number, action: () => void): () => void {
    if (this.#context.closed) return () => {};
    const stop = this.#context.shared.clock.after(ms, () => {
      this.#timers.delete(cancel);
      action();
    });
    const cancel = (): void => {
      this.#timers.delete(cancel);
      stop();
    };
    this.#timers.add(cancel);
    return cancel;
  }
}
