// The keeper of one room. It puts the parts together, hands each request to its part, and tells them who has come and
// gone. It reads the store when the room opens, and goes when the room is empty and nothing is left to wait for.
import { BriefMap } from "../../protocol/primitives/brief-map.js";
import { ToolError } from "../../protocol/values/errors.js";
import type { Envelope } from "../../protocol/wire/envelope.js";
import type { KeeperRequests } from "../../protocol/wire/keeper-messages.js";
import type { Principal } from "../switch/identity/principal.js";
import type { Respond } from "../switch/keeper-channel.js";
import type { Member } from "../switch/member.js";
import type { ParticipantSession } from "../switch/session.js";
import { RunAcceptor } from "./acceptor.js";
import { RunAttempts } from "./attempts.js";
import { DependentRuns } from "./dependent-runs.js";
import { Dispatcher } from "./dispatcher.js";
import { KeyFinder } from "./key-finder.js";
import { KeyClaims } from "./keys.js";
import { entryOf, LiveRuns } from "./live-runs.js";
import { Locks } from "./locks.js";
import { HostIndex } from "./placement.js";
import { RunQueries, runFor } from "./queries.js";
import {
  countOf,
  readClaim,
  readList,
  readQueue,
  readRead,
  readReport,
  readStart,
  textOf,
  timeOf,
} from "./requests.js";
import { ownerOf, type RoomContext } from "./room-context.js";
import { isOpen, type StoredRun } from "./store.js";
import { type RunSummaryList, type RunSummaryQuery, summaryOf } from "./summaries.js";

/** How many runs are read from the store at a time, to be ended. */
const BATCH = 256;

export class RoomKeeper {
  readonly #attempts: RunAttempts;
  readonly #context: RoomContext;
  readonly #locks: Locks;
  readonly #liveRuns: LiveRuns;
  readonly #hosts: HostIndex;
  readonly #keys: KeyClaims;
  readonly #acceptor: RunAcceptor;
  readonly #queries: RunQueries;
  readonly #dispatcher: Dispatcher;
  readonly #dependents: DependentRuns;
  /** The functions that end each session's waiting requests, by their tags. */
  readonly #waits = new Map<ParticipantSession, BriefMap<number, () => void>>();
  readonly #changed = new Set<Member>();
  readonly #previous: Promise<unknown> | undefined;
  #opened: Promise<void> | undefined;
  #loaded = false;

  /** `previous` resolves when an earlier keeper of this room has written its last. `onIdle` says that it may be able to go. */
  constructor(context: RoomContext, previous: Promise<unknown> | undefined, onIdle: () => void) {
    this.#context = context;
    this.#previous = previous;
    this.#locks = new Locks(onIdle);
    this.#liveRuns = new LiveRuns(context, this.#locks);
    this.#hosts = new HostIndex(context);
    const finder = new KeyFinder(context, this.#locks, this.#hosts);
    this.#keys = new KeyClaims(context, finder);
    this.#queries = new RunQueries(context, this.#liveRuns);
    this.#dependents = new DependentRuns(context, this.#liveRuns);
    this.#attempts = new RunAttempts(context, this.#liveRuns, finder, (run) => this.#dispatcher.add(run));
    this.#dispatcher = new Dispatcher(context, this.#hosts, this.#attempts);
    this.#acceptor = new RunAcceptor(context, this.#liveRuns, finder, this.#hosts, (run) => {
      this.#dependents.add(run, false);
      this.#dispatcher.add(run);
      this.#queries.accepted(run);
    });
    this.#liveRuns.onEnd = (live) => {
      this.#attempts.ended(live);
      this.#dependents.delete(live.id);
    };
    for (const member of context.room()?.members.values() ?? []) this.#hosts.update(member);
  }

  get idle(): boolean {
    return (
      this.#locks.idle &&
      this.#acceptor.idle &&
      this.#attempts.idle &&
      this.#dependents.idle &&
      this.#changed.size === 0
    );
  }

  /** It may be about to give out a run. */
  get busy(): boolean {
    return !this.idle || !this.#opened || this.#dispatcher.reading;
  }

  /** The user of that id, if a run that the host is serving gives it the right to act for them. */
  userOfRun(host: string, user: string): Principal | undefined {
    return this.#attempts.userOf(host, user, (id) => this.#dependents.givesRight(id));
  }

  /** Rejects if the request is refused or malformed. Pools need no store, and are served whatever becomes of that. */
  async request(session: ParticipantSession, request: Envelope, respond: Respond): Promise<void> {
    this.#noteChanges();
    switch (request.op as keyof KeeperRequests) {
      case "queue": {
        const queue = readQueue(request);
        return respond(
          await this.#waiting(
            session,
            queue.tag,
            (onWait) => new Promise((resolve) => onWait(this.#dispatcher.queue(session, queue, resolve))),
          ),
        );
      }
      case "slots":
        this.#dispatcher.report(
          session,
          textOf(request, "toolkit"),
          countOf(request, "free"),
          countOf(request, "seen"),
        );
        return respond({});
      case "giveBack":
        this.#dispatcher.giveBack(session, textOf(request, "host"), textOf(request, "toolkit"));
        return respond({});
      case "forget":
        this.#waits.get(session)?.get(countOf(request, "tag"))?.();
        return respond({});
      case "read": {
        const read = readRead(request);
        const serve = (onWait: (stop: () => void) => void): Promise<void> =>
          this.#queries.read(session, read, this.#attempts.hostOf(read.id) === session.member.id, respond, onWait);
        return await this.#waiting(
          session,
          read.tag,
          this.#loaded ? serve : (onWait) => this.#open().then(() => serve(onWait)),
        );
      }
      case "status":
      case "list":
        await this.#open();
        if (request.op === "list" && request.since !== undefined) {
          const list = readList(request);
          await this.#waiting(session, list.tag ?? 0, (onWait) => this.#queries.awaitNewer(session, list, onWait));
        }
        return session.keeperChannel.respondInTurn(respond, () => this.#serveFromStore(session, request));
      default:
        if (!this.#loaded) await this.#open();
        return respond(await this.#serveFromStore(session, request));
    }
  }

  /** Its state is looked at when the switch has finished changing it. */
  memberChanged(member: Member): void {
    if (this.#changed.size === 0) this.#context.shared.clock.defer(() => this.#noteChanges());
    this.#changed.add(member);
  }

  sessionClosed(session: ParticipantSession): void {
    for (const stop of this.#waits.get(session)?.values() ?? []) stop();
    this.#waits.delete(session);
    this.#attempts.sessionClosed(session);
  }

  /** The runs that a host has started. */
  running(): StoredRun[] {
    return this.#attempts.runs().flatMap(({ run }) => (run && run.queue === undefined ? run : []));
  }

  /** For the operator, who sees all. */
  async summaries({ subject, ...request }: RunSummaryQuery): Promise<RunSummaryList> {
    await this.#open();
    await this.#endOverdue().catch(() => {});
    return this.#queries.page(request, subject, summaryOf);
  }

  /** For the operator. Says whether there was such a run that had not ended. */
  async cancel(id: string, why: string): Promise<boolean> {
    await this.#open();
    return this.#liveRuns.locked(id, async (live) => {
      const open = live.run !== undefined && isOpen(live.run);
      await this.#liveRuns.cancel(live, why);
      return open;
    });
  }

  async cancelAllOf(subject: string, why: string, acceptedBy: number): Promise<void> {
    const { store, name } = this.#context;
    for (const state of ["queued", "waiting", "running"] as const) {
      for (let before: number | undefined, full = true; full; ) {
        const runs = await store.list(name, { subject, state, before, limit: BATCH });
        await Promise.all(runs.map(({ id, createdAt }) => createdAt <= acceptedBy && this.cancel(id, why)));
        before = runs.at(-1)?.order;
        full = runs.length === BATCH;
      }
    }
  }

  /** Keeps it from going while the operator has a use for it. */
  whileOpen<T>(action: () => Promise<T>): Promise<T> {
    return this.#locks.run("operator", action);
  }

  /** What has to be done now and then, whoever is asking. */
  async tidy(): Promise<void> {
    this.#queries.lookAtDeadlines();
    await this.#open();
    await this.#endOverdue();
    for (const { id, run } of this.#attempts.runs()) {
      if (run && this.#liveRuns.expiresSoon(run))
        await this.#liveRuns.locked(id, (live) =>
          live.run && isOpen(live.run) ? this.#liveRuns.write(live, live.run) : undefined,
        );
    }
  }

  /** Resolves when its last write has ended. */
  close(): Promise<unknown> {
    this.#context.closed = true;
    this.#attempts.close();
    this.#acceptor.close();
    this.#dispatcher.close();
    this.#dependents.close();
    for (const waits of this.#waits.values()) for (const stop of waits.values()) stop();
    return Promise.all([this.#previous, this.#locks.settled()]);
  }

  #serveFromStore(session: ParticipantSession, request: Envelope): Promise<object> {
    switch (request.op as keyof KeeperRequests) {
      case "start":
        return this.#retryAfterSweep(() => this.#acceptor.start(session, readStart(request)));
      case "status":
        return this.#liveRuns.locked(textOf(request, "id"), (live) => ({
          run: entryOf(runFor(session, live), live.progress),
        }));
      case "cancel":
        return this.#liveRuns.locked(textOf(request, "id"), async (live) => {
          // Its own starter may give up an upload.
          if (live.run?.state !== "uploading" || live.run.owner !== ownerOf(session)) runFor(session, live);
          if (request.upload !== true || live.run?.state === "uploading") await this.#liveRuns.cancel(live, "");
          return {};
        });
      case "list":
        return this.#list(session, request);
      case "report":
        return this.#attempts.report(session, readReport(request));
      case "claim":
        return this.#retryAfterSweep(() => this.#keys.claim(session, readClaim(request)));
      case "settle":
        return this.#keys
          .settle(session, textOf(request, "hash"), textOf(request, "nonce"), timeOf(request, "ttl"))
          .then(() => ({}));
      default:
        throw new ToolError("not_found", "The keeper knows no such request.");
    }
  }

  async #list(session: ParticipantSession, request: Envelope): Promise<object> {
    await this.#endOverdue().catch(() => {});
    return this.#queries.list(session, readList(request));
  }

  /** A store that is at a limit may hold much that has expired since it was last swept. */
  async #retryAfterSweep<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      const { code, retryAfter } = error as ToolError;
      if (code !== "overloaded" || retryAfter !== undefined) throw error;
      await this.#context.sweep();
      return action();
    }
  }

  /** Runs a request that `forget` or the end of its connection can stop. `action` says how, once it waits. */
  async #waiting<T>(
    session: ParticipantSession,
    tag: number,
    action: (onWait: (stop: () => void) => void) => Promise<T>,
  ): Promise<T> {
    const waits = this.#waits.get(session) ?? new BriefMap<number, () => void>();
    let stopped = false;
    const stopEarly = (): void => {
      stopped = true;
    };
    waits.get(tag)?.();
    waits.set(tag, stopEarly);
    this.#waits.set(session, waits);
    let own = stopEarly;
    try {
      return await action((stop) => {
        if (stopped) return stop();
        own = stop;
        waits.set(tag, stop);
      });
    } finally {
      if (waits.get(tag) === own) waits.delete(tag);
    }
  }

  #noteChanges(): void {
    if (this.#changed.size === 0 || this.#context.closed) return;
    const changes = [...this.#changed].map((member) => [member, this.#hosts.update(member)] as const);
    this.#changed.clear();
    for (const [member, toolkits] of changes) {
      const now = this.#context.room()?.members.get(member.id);
      if (member.state === "left" || (member.state === "gone" && !now)) this.#attempts.hostGone(member.id);
      this.#dispatcher.hostChanged(member, toolkits);
    }
    // If that fails, `tidy` and the next request try again. Taking a lock also lets the keeper see whether it can go.
    this.#locks.run("open", () => this.#open()).catch(() => {});
  }

  #open(): Promise<void> {
    this.#opened ??= this.#locks
      .run("load", () => this.#load())
      .catch((error: unknown) => {
        this.#opened = undefined;
        throw error;
      });
    return this.#opened;
  }

  async #load(): Promise<void> {
    await this.#previous;
    const { active, queuedToolkits } = await this.#context.store.open(this.#context.name);
    await Promise.all(active.map((run) => run.queue === undefined && this.#attempts.restore(run)));
    for (const run of active) this.#dependents.add(run, true);
    for (const toolkit of queuedToolkits) this.#dispatcher.queuedToolkits.add(toolkit);
    for (const member of queuedToolkits.length > 0 ? (this.#context.room()?.members.values() ?? []) : [])
      this.#dispatcher.hostChanged(member, member.toolkits.keys());
    this.#loaded = true;
  }

  async #endOverdue(): Promise<void> {
    const { store, name, shared } = this.#context;
    for (let full = this.#dispatcher.queuedToolkits.size > 0; full; ) {
      const runs = await store.overdue(name, shared.clock.wall(), BATCH);
      await Promise.all(runs.map(({ id }) => this.#liveRuns.locked(id, () => {})));
      full = runs.length === BATCH;
    }
  }
}
