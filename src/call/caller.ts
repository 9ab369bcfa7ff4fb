// The calling side of a participant. A new call is unbound until the directory offers a present host that has its tool and
// fewer than `maxOpenCalls` are open. It is then bound to that host under the next number. When the route to a host is
// lost its calls stay bound, and are repeated in order on the next route, so the host runs each at most once. Only a call
// that surely never arrived goes back to being unbound. One timer serves the deadlines of all calls.
import { type Account, openAccount } from "../../protocol/flow/budget.js";
import { CallTable } from "../../protocol/flow/call-table.js";
import type { Link } from "../../protocol/flow/link.js";
import type { Clock } from "../../protocol/primitives/clock.js";
import type { ToolError } from "../../protocol/values/errors.js";
import { DETACHED, type Frame, LEFT, RESUMED } from "../../protocol/wire/frames.js";
import { DeadlineTimer } from "../async/deadline-timer.js";
import { CallQueue } from "./call-queue.js";
import { AWAY, type Candidate, type Directory, LOADING } from "./directory.js";
import { cancelOn } from "./end-frames.js";
import { OutgoingCall, type Unbound } from "./outgoing-call.js";
import type { CallResources } from "./resources.js";

/** How long a call waits before it asks again for an `onBehalfOf` that may be about to hold. */
const AGAIN_DELAY = 100;

/** The queue waits for descriptions through this many changes, or a toolkit that keeps changing would hold up all others. */
const MAX_CHANGES_HELD = 8;

/** A burst of calls goes on in parts, so that the server and the host work on one part while the next is being made. */
const CALLS_PER_MESSAGE = 64;

/** A host that has been called, and its open calls in the order of their numbers. */
export interface CalledHost {
  readonly id: string;
  /** 0 while there is no route to it. */
  slot: number;
  partedAt: number;
  /** When a content that is partly there last got further, to it or from it. */
  movedAt?: number;
  /** It said goodbye while it still had a route. */
  left?: boolean;
  readonly calls: CallTable<OutgoingCall>;
  /** Background calls that were aborted with no route. `resumed` alone would leave their runs going. */
  readonly aborted: OutgoingCall[];
  readonly account: Account;
}

/** All the calls that one participant makes: it binds each to a host, and repeats them when a route changes. */
export class Caller {
  readonly resources: CallResources;
  readonly directory: Directory<OutgoingCall>;
  readonly timer: DeadlineTimer;
  readonly unboundAccount = openAccount();
  /** The lower of its own limit and the server's. */
  maxOpenCalls: number;
  closed = false;
  /** Hosts take a number that is no higher than an earlier one from the same id for a repeat. */
  lastNumber = 0;
  readonly #clock: Clock;
  readonly #giveUpAfter: number;
  readonly #unbound = new Set<OutgoingCall>();
  /** Later attempts that wait for their time. They take no place in the queue before then. */
  readonly #paused = new Map<OutgoingCall, number>();
  /** The unbound calls that lack only a place among the open ones. */
  #queue = new CallQueue();
  /** The unbound calls that have no host. */
  readonly #hostless = new Set<OutgoingCall>();
  /** The queue stands still while changes to the catalog are being read, and while a description is fetched for it. */
  #held = false;
  #changesHeld = 0;
  readonly #hosts = new Map<string, CalledHost>();
  readonly #bySlot = new Map<number, CalledHost>();
  #open = 0;
  #turn: number;
  #againAt = Infinity;

  constructor(resources: CallResources, directory: Directory<OutgoingCall>) {
    this.resources = resources;
    this.#clock = resources.clock;
    this.#giveUpAfter = resources.giveUpAfter;
    this.directory = directory;
    this.maxOpenCalls = resources.limits.maxOpenCalls;
    this.timer = new DeadlineTimer(
      this.#clock,
      (now) => this.#expire(now),
      () => this.#open + this.#unbound.size,
    );
    this.#turn = Math.floor(this.#clock.random() * 65_536);
  }

  get idle(): boolean {
    // A host that is away may hold answers, until it is told on its return that they are not needed.
    const awayHosts = this.#hosts.size - this.#bySlot.size;
    return this.#open + this.#unbound.size + this.#paused.size + awayHosts === 0;
  }

  /** Binds an unbound call to a host, ends it, or leaves it to wait. */
  place(call: OutgoingCall): void {
    const { state } = call;
    if (state.is !== "unbound") return;
    const link = this.directory.link();
    const found = link ? this.directory.find(call.name, call.options) : [];
    if (this.closed) call.lose("was not sent: the room is closed.");
    else if (typeof found === "function") this.#missing(call, state, found);
    else if (!link || found.length === 0) {
      state.lookup = "none";
      state.hostWasAway ||= found === AWAY;
      this.#wait(call, true);
    } else if (this.#open < this.maxOpenCalls && (!this.#held || call.nested))
      this.#bind(
        call,
        (state.slotAt && found.find(({ id }) => id === state.slotAt)) || this.#pick(found, call.attempt?.tried),
        link,
      );
    // The open calls may be waiting for its parent, directly or through another participant.
    else if (call.nested)
      call.fail(
        "overloaded",
        `was refused: maxOpenCalls (${this.maxOpenCalls}) are open, and a nested call does not wait.`,
      );
    else if (this.#wait(call, false)) this.#queue.push(call);
  }

  /** Lets a call proceed at `time`. */
  pause(call: OutgoingCall, time: number): void {
    this.#paused.set(call, time);
    if (this.closed) this.place(call);
    else this.timer.set(time);
  }

  /** Chooses afresh for every unbound call. Call it when the connection has changed. */
  placeAll(): void {
    this.#queue = new CallQueue();
    this.#held = false;
    this.#hostless.clear();
    for (const call of [...this.#unbound]) this.place(call);
  }

  /** The catalog is changing. Follow it with `catalogChanged`. */
  catalogChanging(): void {
    this.#held ||= this.#queue.length > 0;
  }

  /** Chooses afresh for the calls that have no host. Queued ones keep their places, unless some have lost their hosts. */
  catalogChanged(): void {
    const link = this.directory.link();
    const found = this.#queue.kinds.map(({ name, options }) => (link ? this.directory.find(name, options) : []));
    this.#held = found.includes(LOADING);
    this.#changesHeld = this.#held ? this.#changesHeld + 1 : 0;
    const mayWait = this.#changesHeld <= MAX_CHANGES_HELD;
    if (found.every((hosts) => (hosts === LOADING ? mayWait : typeof hosts !== "function" && hosts.length > 0))) {
      this.#fill();
      for (const call of [...this.#hostless]) this.place(call);
    } else this.placeAll();
  }

  /** Takes back a call that was refused for now: until its pool has a slot for it, or else for a moment. */
  placeLater(call: OutgoingCall, forSlot: boolean): void {
    this.#unbind(call);
    if (forSlot) {
      this.#stopWaiting(call);
      if (this.#wait(call, false)) {
        call.state = { is: "inLine" };
        this.directory.awaitSlot(call);
      }
    } else {
      this.#againAt = Math.min(this.#againAt, this.#clock.now() + AGAIN_DELAY);
      this.timer.set(this.#againAt);
    }
    this.#fill();
  }

  release(call: OutgoingCall): void {
    if (call.host?.calls.delete(call.number)) {
      this.#open--;
      this.#fill();
    } else if (!this.#stopWaiting(call)) this.#paused.delete(call);
    else if (this.#queue.length > 2 * this.#unbound.size + 1024) this.placeAll();
  }

  /** Takes a frame that a host sent, or the server's word that one is detached. */
  receive(frame: Frame): void {
    const host = this.#bySlot.get(frame.slot);
    if (!host) return;
    if (frame.type !== DETACHED) {
      host.calls.get(frame.number)?.receive(frame);
      return;
    }
    for (const call of host.calls.values()) {
      if (call.number > frame.number && call.state.is === "opened") this.#unbind(call);
    }
    this.#part(host);
    this.directory.detached(host.id, frame.slot);
    if (frame.flags & LEFT || host.left) this.hostLeft(host.id);
    this.catalogChanged();
  }

  /** A host is present in `slot`. If that is news, its open calls are repeated, in order and before any new one. */
  hostPresent(id: string, slot: number, link: Link): void {
    const host = this.#hosts.get(id);
    if (!host || host.slot === slot) return;
    this.#part(host);
    this.#attach(host, slot);
    for (const call of [...host.calls.values(), ...host.aborted.splice(0)].sort((a, b) => a.number - b.number)) {
      if (call.finished) cancelOn(call, link, slot, this.resources.pack);
      else call.open(link, slot, true);
    }
    link.schedule((batch) => {
      batch.begin(RESUMED, 0, 0, slot, 0);
      return false;
    });
  }

  hostLeft(id: string): void {
    const host = this.#hosts.get(id);
    if (host) host.left = true;
    // While it has a route, the server's `detached` is on its way, and says which calls were delivered.
    if (host?.slot !== 0) return;
    this.#hosts.delete(id);
    for (const call of host.calls.values()) call.lose("was lost: its host left the room.");
  }

  /** The hosts that must be found again after a reconnect. */
  called(): Iterable<string> {
    return this.#hosts.keys();
  }

  disconnected(): void {
    for (const host of this.#bySlot.values()) this.#part(host);
    this.placeAll();
  }

  /** Ends every call, as `lost` or else as `cancelled`. */
  endAll(what: string, lost: boolean): void {
    const calls = [...this.#unbound, ...this.#paused.keys()];
    for (const host of this.#hosts.values()) calls.push(...host.calls.values());
    this.#queue = new CallQueue();
    this.#held = false;
    this.#hosts.clear();
    this.#bySlot.clear();
    this.#unbound.clear();
    this.#hostless.clear();
    for (const call of calls) {
      if (lost || !call.sent) call.lose(what);
      else call.fail("cancelled", what);
    }
    this.timer.stop();
  }

  /** The less busy of the next two, among those that an earlier attempt has not `tried` if there are any. */
  #pick(all: readonly Candidate[], tried: ReadonlySet<string> | undefined): Candidate {
    const untried = tried && all.filter(({ id }) => !tried.has(id));
    const candidates = untried?.length ? untried : all;
    const first = candidates[this.#turn++ % candidates.length] as Candidate;
    if (candidates.length === 1) return first;
    const second = candidates[this.#turn % candidates.length] as Candidate;
    const load = ({ id }: Candidate): number => this.#hosts.get(id)?.calls.size ?? 0;
    return load(second) < load(first) ? second : first;
  }

  #bind(call: OutgoingCall, { id, slot, tool }: Candidate, link: Link): void {
    let host = this.#bySlot.get(slot);
    if (!host) {
      this.hostPresent(id, slot, link);
      host = this.#hosts.get(id) ?? {
        id,
        slot,
        partedAt: Infinity,
        calls: new CallTable(() => new OutgoingCall(this, "", {}, undefined)),
        aborted: [],
        account: openAccount(),
      };
      this.#hosts.set(id, host);
      this.#attach(host, slot);
    }
    if (this.#unbound.size > 0) this.#stopWaiting(call);
    this.#open++;
    host.calls.set(++this.lastNumber, call);
    call.bind(host, this.lastNumber, tool, link);
    if (this.#open >= CALLS_PER_MESSAGE && this.lastNumber % CALLS_PER_MESSAGE === 0) link.flush();
  }

  #unbind(call: OutgoingCall): void {
    call.host?.calls.delete(call.number);
    this.#open--;
    call.unbind();
    this.#unbound.add(call);
    this.#hostless.add(call);
    call.part(this.#clock.now());
    this.timer.set(call.partedAt + this.#giveUpAfter);
  }

  #attach(host: CalledHost, slot: number): void {
    host.slot = slot;
    host.left = false;
    host.partedAt = Infinity;
    this.#bySlot.set(slot, host);
  }

  #part(host: CalledHost): void {
    const now = this.#clock.now();
    this.#bySlot.delete(host.slot);
    host.slot = 0;
    host.partedAt = Math.min(host.partedAt, now);
    for (const call of host.calls.values()) call.part(now);
    this.timer.set(host.partedAt + this.#giveUpAfter);
  }

  /** Keeps a call among the unbound, with the resume window running if it is `parted`. False if there is no room. */
  #wait(call: OutgoingCall, parted: boolean): boolean {
    const { maxQueuedCalls } = this.resources.limits;
    if (this.#unbound.size >= maxQueuedCalls && !this.#unbound.has(call)) {
      call.fail("overloaded", `was refused: maxQueuedCalls (${maxQueuedCalls}) are waiting already.`);
      return false;
    }
    this.#unbound.add(call);
    if (parted) this.#hostless.add(call);
    else this.#hostless.delete(call);
    call.partedAt = parted ? Math.min(call.partedAt, this.#clock.now()) : Infinity;
    this.timer.set(call.partedAt + this.#giveUpAfter);
    return true;
  }

  /** Whether it was among the unbound. */
  #stopWaiting(call: OutgoingCall): boolean {
    this.#hostless.delete(call);
    return this.#unbound.delete(call);
  }

  /** The catalog has no host for the call. It may only be behind, so the call fails once it has caught up. */
  #missing(call: OutgoingCall, state: Unbound, makeError: () => ToolError): void {
    if (state.lookup !== "done") {
      if (!this.#wait(call, true) || state.lookup === "running") return;
      state.lookup = "running";
      this.directory.refresh(call.options, () => {
        state.lookup = "done";
        if (call.state === state) this.place(call);
      });
      return;
    }
    const error = makeError();
    if (state.hostWasAway && error.code === "not_found")
      call.lose("was not sent: its host was away, and did not come back.");
    else {
      this.directory.missed(call.name, error.code, undefined, call.options.to);
      call.finish(error);
    }
  }

  #fill(): void {
    while (this.#queue.length > 0 && this.#open < this.maxOpenCalls && !this.#held) this.place(this.#queue.shift());
  }

  #expire(now: number): void {
    if (now >= this.#againAt) {
      this.#againAt = Infinity;
      this.placeAll();
    }
    let next = this.#againAt;
    for (const [call, time] of this.#paused) {
      next = Math.min(next, call.expire(now));
      if (time > now) next = Math.min(next, time);
      else if (this.#paused.delete(call)) call.proceed();
    }
    for (const call of this.#unbound) next = Math.min(next, call.expire(now));
    for (const host of this.#hosts.values()) {
      for (const call of host.calls.values()) next = Math.min(next, call.expire(now));
      if (host.partedAt + this.#giveUpAfter > now) next = Math.min(next, host.partedAt + this.#giveUpAfter);
      else if (host.calls.size === 0) this.#hosts.delete(host.id);
    }
    this.timer.set(next);
  }
}
