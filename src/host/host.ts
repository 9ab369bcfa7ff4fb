// The serving side of a participant. It runs each call at most once, by keeping for each caller the highest number that it
// has accepted: a repeated `open` finds its call if that is still held, and is otherwise refused as `lost`. A call is held
// until its caller has the answer, or has been away for the resume window.

import { openAccount } from "../../protocol/flow/budget.js";
import { CallTable } from "../../protocol/flow/call-table.js";
import type { Link } from "../../protocol/flow/link.js";
import { admit, type Mark } from "../../protocol/flow/marks.js";
import { messageOf } from "../../protocol/values/errors.js";
import { formatBytes } from "../../protocol/values/limits.js";
import { splitName } from "../../protocol/values/names.js";
import { type Participant, participantOf } from "../../protocol/values/participant.js";
import { envelopeOf } from "../../protocol/wire/envelope.js";
import {
  BEHALF,
  CALLER,
  CANCEL,
  DETACHED,
  DONE,
  type Frame,
  LEFT,
  OPEN,
  REPEAT,
  RESUMED,
} from "../../protocol/wire/frames.js";
import type { BehalfEntry, CallerEntry } from "../../protocol/wire/messages.js";
import { readOpen, refusalFrame } from "../../protocol/wire/open.js";
import type { Outcome } from "../../protocol/wire/outcome.js";
import { DeadlineTimer } from "../async/deadline-timer.js";
import type { CallResources } from "../call/resources.js";
import { type Admitter, admitCall } from "./admit-call.js";
import type { Execution } from "./execution.js";
import type { HostContext, HostingParticipant, RemoteCaller } from "./host-context.js";
import { HostMemory, RESERVE } from "./host-memory.js";
import { HostRuns } from "./host-runs.js";
import { type HostedToolkit, stopped } from "./hosted-toolkit.js";
import { IncomingCall } from "./incoming-call.js";
import type { KeyTable } from "./key-table.js";
import { ToolContext } from "./tool-context.js";

/** A `cancel` also comes when the caller's time is up, which a background run outlives. */
function saysAborted(frame: Frame): boolean {
  try {
    return envelopeOf(frame).code === "cancelled";
  } catch {
    return false;
  }
}

interface KnownCaller extends RemoteCaller {
  /** 0 while there is no route from it. */
  slot: number;
  readonly mark: Mark;
  readonly calls: CallTable<IncomingCall>;
  /** The server's word on whose behalf the next `open` is made. */
  behalf: BehalfEntry | undefined;
}

const blankLike = ({ context, caller }: IncomingCall) =>
  new ToolContext(new IncomingCall(context, caller, 0, "").execution);

/** All the calls that one participant serves. */
export class Host implements Admitter {
  readonly context: HostContext;
  readonly toolkitOf: Admitter["toolkitOf"];
  readonly keys: KeyTable;
  /** Absent in a local call. */
  readonly runs: HostRuns | undefined;
  readonly #memory: HostMemory;
  readonly #callers = new Map<string, KnownCaller>();
  readonly #bySlot = new Map<number, KnownCaller>();
  readonly #timer: DeadlineTimer;
  readonly #heldBySubject = new Map<string, number>();
  #held = 0;

  constructor(
    resources: CallResources,
    participant: HostingParticipant,
    toolkitOf: Admitter["toolkitOf"],
    memory = new HostMemory(resources),
  ) {
    const slotsChanged = (toolkit: string): void => this.runs?.slotsChanged(toolkit);
    this.context = { ...participant, resources, largeResults: memory.largeResults, detached: 0, slotsChanged };
    this.toolkitOf = toolkitOf;
    this.keys = memory.keys;
    this.runs = participant.keeper && new HostRuns(this.context, participant.keeper, this, memory);
    this.#memory = memory;
    this.#timer = new DeadlineTimer(
      resources.clock,
      (now) => this.#expire(now),
      () => this.#held,
    );
  }

  /** It holds no call and no run, and none waits for it at the keeper. */
  get idle(): boolean {
    return this.#held + this.context.detached === 0 && this.runs?.idle !== false;
  }

  *calls(): Generator<IncomingCall> {
    for (const caller of this.#callers.values()) yield* caller.calls.values();
  }

  *executions(): Generator<Execution> {
    for (const { execution } of this.calls()) yield execution;
    for (const { execution } of this.runs?.calls.values() ?? []) yield execution;
  }

  wasPool(name: string): boolean {
    return this.toolkitOf(name)?.isPool ?? this.#memory.leftPools.has(splitName(name)[0]);
  }

  /** Takes a frame that a caller sent, or the server's word about one. */
  receive(frame: Frame, link: Link): void {
    const { type } = frame;
    if (type === CALLER) {
      const entry = envelopeOf(frame) as unknown as CallerEntry;
      this.introduce(participantOf(entry), entry.epoch, frame.slot, entry.call, entry.keeper);
      return;
    }
    const caller = this.#bySlot.get(frame.slot);
    if (!caller) return;
    const call = caller.calls.get(frame.number);
    if (type === OPEN) this.#open(caller, call, frame, link);
    else if (type === DONE || type === CANCEL) {
      const aborted = type === CANCEL && call?.execution.background && saysAborted(frame);
      if (call) this.#forget(call, "cancelled", "was cancelled by its caller.", aborted);
    } else if (type === BEHALF)
      caller.behalf = this.#memory.readBehalf(frame.bytes, frame.start, frame.end) as unknown as BehalfEntry;
    else if (type === RESUMED || type === DETACHED) {
      if (type === DETACHED) this.#part(caller);
      if (type === DETACHED && !(frame.flags & LEFT)) return;
      for (const each of caller.calls.values())
        if (!each.link) this.#forget(each, "cancelled", "was given up by its caller.");
    } else {
      try {
        if (call?.link) call.receive(frame);
      } catch (fault) {
        this.#broke(call as IncomingCall, fault);
      }
    }
  }

  /** The connection in `slot` is that participant at that epoch. One from an older epoch is not listened to. */
  introduce(
    participant: Participant,
    epoch: number,
    slot: number,
    grant: readonly string[] = [],
    usesKeeper = false,
  ): void {
    const { id } = participant;
    const caller = this.#callers.get(id) ?? {
      participant,
      grant,
      usesKeeper,
      slot: 0,
      mark: this.#memory.marks.recall(id),
      calls: new CallTable(blankLike),
      account: openAccount(),
      behalf: undefined,
    };
    this.#callers.set(id, caller);
    if (epoch >= caller.mark.epoch) {
      if (caller.slot !== slot) this.#dropRoutes(caller);
      caller.mark.epoch = epoch;
      caller.participant = participant;
      caller.grant = grant;
      caller.usesKeeper = usesKeeper;
      caller.slot = slot;
      this.#bySlot.set(slot, caller);
    }
    this.#retire(caller);
  }

  disconnected(): void {
    for (const caller of this.#bySlot.values()) this.#part(caller);
  }

  /** Whether it is serving a call that comes from that participant, or is made on its behalf. */
  serves(id: string): boolean {
    for (const { over, caller, onBehalfOf } of this.calls()) {
      if (!over && (caller.participant.id === id || onBehalfOf?.id === id)) return true;
    }
    for (const { state, user } of this.runs?.calls.values() ?? []) if (state !== "ended" && user.id === id) return true;
    return false;
  }

  /** Ends what is left of these toolkits' work when their drain is over. */
  endWorkOf(toolkits: ReadonlySet<HostedToolkit>): void {
    for (const execution of [...this.executions()]) {
      if (execution.toolkit && toolkits.has(execution.toolkit)) execution.fail(stopped(execution));
    }
  }

  /** Tells the callers of calls that have not started, so that they can safely make them again. */
  turnAway(): void {
    for (const toolkit of new Set([...this.calls()].map((call) => call.execution.toolkit))) toolkit?.turnAway();
  }

  /** Aborts and forgets every call. The marks stay. */
  endAll(why: string): void {
    this.disconnected();
    for (const call of this.calls()) this.#forget(call, "cancelled", why);
    this.runs?.endAll(why);
    this.#timer.stop();
  }

  #open(caller: KnownCaller, held: IncomingCall | undefined, frame: Frame, link: Link): void {
    const open = readOpen(frame);
    const repeat = (frame.flags & REPEAT) !== 0;
    const { behalf } = caller;
    caller.behalf = undefined;
    const refusal = held ? undefined : this.#refusalFor(caller, frame.number, open.name, repeat);
    if (refusal) {
      // The keeper may have counted a slot for it.
      this.context.slotsChanged(splitName(open.name)[0]);
      link.write(refusalFrame(frame.number, frame.slot, this.context.resources.pack(refusal)));
      return;
    }
    const call = held ?? new IncomingCall(this.context, caller, frame.number, open.name, behalf);
    if (!held) {
      caller.calls.set(call.number, call);
      this.#count(caller, 1);
    }
    try {
      let start: (() => void) | undefined;
      try {
        if (!held) start = admitCall(this, call, frame, open);
      } finally {
        call.open(link, frame, open, repeat);
      }
      if (!call.over) start?.();
    } catch (fault) {
      this.#broke(call, fault);
    }
  }

  #refusalFor(caller: KnownCaller, number: number, name: string, repeat: boolean): Outcome | undefined {
    const { maxHeldCalls, maxBufferedBytes } = this.context.resources.limits;
    if (!admit(caller.mark, number, repeat)) {
      return { code: "lost", message: `${name} was lost: its host no longer holds it.`, started: "maybe" };
    }
    const free = maxHeldCalls - this.#memory.heldCalls;
    if (free <= 0) return { code: "overloaded", message: `The host of ${name} is at maxHeldCalls (${maxHeldCalls}).` };
    // One room can have any number of subjects, so under a service it is the rooms that share the reserve.
    const own = this.context.room?.self.service ? this.#held : this.#heldBySubject.get(caller.participant.subject);
    if (free <= maxHeldCalls * RESERVE && free <= (own ?? 0)) {
      const message = `The host of ${name} keeps the rest of maxHeldCalls (${maxHeldCalls}) for other callers.`;
      return { code: "overloaded", message };
    }
    if (caller.account.kept <= maxBufferedBytes) return undefined;
    const limit = formatBytes(maxBufferedBytes);
    return { code: "overloaded", message: `The host of ${name} keeps more than maxBufferedBytes (${limit}) for you.` };
  }

  /** A caller's bad frame ends its own call, at once and without the output that it has not confirmed. */
  #broke(call: IncomingCall, fault: unknown): void {
    const { link, number, slot, name, closeSent } = call;
    const message = `${name} was ended because its caller broke the protocol: ${messageOf(fault)}`;
    const offset = call.outbox.sent;
    this.#forget(call, "lost", "was ended by a bad frame.");
    if (closeSent) return;
    link?.write(
      refusalFrame(number, slot, this.context.resources.pack({ code: "lost", message, started: "maybe" }), offset),
    );
  }

  #forget(call: IncomingCall, code: "cancelled" | "lost", why: string, aborted?: boolean): void {
    const caller = call.caller as KnownCaller;
    if (!caller.calls.delete(call.number)) return;
    this.#count(caller, -1);
    this.#retire(caller);
    call.forget(code, why, aborted);
  }

  #count({ participant: { subject } }: KnownCaller, change: 1 | -1): void {
    this.#held += change;
    this.#memory.heldCalls += change;
    this.#heldBySubject.set(subject, (this.#heldBySubject.get(subject) ?? 0) + change);
  }

  #part(caller: KnownCaller): void {
    this.#dropRoutes(caller);
    this.#retire(caller);
  }

  #dropRoutes(caller: KnownCaller): void {
    const { clock, giveUpAfter } = this.context.resources;
    this.#bySlot.delete(caller.slot);
    caller.slot = 0;
    caller.behalf = undefined;
    for (const call of caller.calls.values()) {
      call.part(clock.now());
      this.#timer.set(call.partedAt + giveUpAfter);
    }
  }

  /** Of a caller with no route and no calls, only the mark is kept. */
  #retire(caller: KnownCaller): void {
    if (caller.slot !== 0 || caller.calls.size > 0) return;
    const { id, subject } = caller.participant;
    if (this.#callers.delete(id)) this.#memory.marks.remember(id, caller.mark);
    if (this.#heldBySubject.get(subject) === 0) this.#heldBySubject.delete(subject);
  }

  #expire(now: number): void {
    let next = Infinity;
    for (const call of this.calls()) {
      const time = call.partedAt + this.context.resources.giveUpAfter;
      if (time <= now) this.#forget(call, "lost", "was lost: its caller did not come back within the resumeWindow.");
      else next = Math.min(next, time);
    }
    this.#timer.set(next);
  }
}
