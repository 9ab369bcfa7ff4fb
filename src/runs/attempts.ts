// The runs that hosts have. Giving a run to a host is not stored, since nothing has happened yet: if the link or the server
// is lost, the run is simply given out again. The host enters the tool only once its report with `begin` has been stored.
// From then on the run is that host's, until it reports the end or has been away for its resume window.
import { BriefMap } from "../../protocol/primitives/brief-map.js";
import type { Clock } from "../../protocol/primitives/clock.js";
import { hostingRight } from "../../protocol/values/grants.js";
import { KiB } from "../../protocol/values/limits.js";
import { splitName } from "../../protocol/values/names.js";
import { type Assignment, type KeeperNotice, positionAfter, type Report } from "../../protocol/wire/keeper-messages.js";
import type { Outcome } from "../../protocol/wire/outcome.js";
import { type Principal, partyOf, subjectOf } from "../switch/identity/principal.js";
import type { Member } from "../switch/member.js";
import { askHook } from "../switch/policy/checks.js";
import type { ParticipantSession } from "../switch/session.js";
import { checkRunBytes } from "./acceptor.js";
import type { KeyFinder } from "./key-finder.js";
import { type LiveRun, type LiveRuns, STORE_RETRY, type Started } from "./live-runs.js";
import { isReady, queueOf } from "./placement.js";
import type { RoomContext } from "./room-context.js";
import { copyOf } from "./run-copy.js";
import { dataOf, MAX_INLINE_INPUT, pieceOf, type RunRequest, START, textOfPiece, textPiece } from "./run-request.js";
import type { Change, Part, StoredAttempt, StoredPiece, StoredRun } from "./store.js";

/** How often a run that has started goes on to another host. */
const MAX_HANDOVERS = 5;
/** An error counts against the limits only beyond this size, so that a run can still fail when they are reached. */
const FREE_ERROR_BYTES = 4 * KiB;

/** `declined`: that host can no longer take it. `unneeded`: it has ended, or another host has it. */
export type AssignResult = "sent" | "declined" | "unneeded";

interface Attempt {
  readonly live: LiveRun;
  readonly token: string;
  readonly host: HostAttempts;
  /** The connection on which it was given out. */
  readonly session: ParticipantSession | undefined;
  readonly toolkit: string;
  readonly user: Principal;
}

interface HostAttempts {
  readonly id: string;
  /** By the id of their user, and then by that of their run. */
  readonly byUser: Map<string, BriefMap<string, Attempt>>;
  /** Set while it has not been seen since the room opened, or its loss is still to be stored. */
  cancelTimer?: () => void;
}

const partyFor = ({ identity, grants }: Principal) => Object.assign({ call: grants.call }, identity);

const randomDigits = (clock: Clock): string => Math.floor(clock.random() * 2 ** 30).toString(32);

export class RunAttempts {
  readonly #context: RoomContext;
  readonly #liveRuns: LiveRuns;
  readonly #keys: KeyFinder;
  readonly #onQueued: (run: StoredRun) => void;
  readonly #byRun = new BriefMap<string, Attempt>();
  readonly #byHost = new Map<string, HostAttempts>();

  constructor(context: RoomContext, liveRuns: LiveRuns, keys: KeyFinder, onQueued: (run: StoredRun) => void) {
    this.#context = context;
    this.#liveRuns = liveRuns;
    this.#keys = keys;
    this.#onQueued = onQueued;
  }

  get idle(): boolean {
    return this.#byRun.size === 0;
  }

  hostOf(id: string): string | undefined {
    return this.#byRun.get(id)?.host.id;
  }

  runs(): LiveRun[] {
    return [...this.#byRun.values()].map(({ live }) => live);
  }

  /** A toolkit that is hosted with `@self` gives no right to act for a user, in a run as in a call. */
  userOf(host: string, user: string, givesRight: (id: string) => boolean): Principal | undefined {
    const attempts = this.#byHost.get(host)?.byUser.get(user);
    const member = attempts && this.#context.room()?.members.get(host);
    for (const attempt of member ? attempts.values() : []) {
      if (!givesRight(attempt.live.id)) continue;
      if (hostingRight((member as Member).principal.grants, attempt.toolkit, subjectOf(member as Member)) === "shared")
        return attempt.user;
    }
    return undefined;
  }

  /** Takes up a run that a host had when the room was last open. That host gets one resume window to return. */
  async restore(run: StoredRun): Promise<void> {
    const { host, token, giveUpAfter } = run.attempt as StoredAttempt;
    const { caller, onBehalfOf }: RunRequest = JSON.parse(textOfPiece(await this.#pieces(run.id, "request")));
    if (this.#byRun.has(run.id) || this.#context.closed) return;
    const attempts = this.#add(this.#liveRuns.hold(run.id, run), token, host.id, undefined, onBehalfOf ?? caller).host;
    attempts.cancelTimer ??= this.#context.shared.clock.after(giveUpAfter, () => {
      attempts.cancelTimer = undefined;
      const member = this.#context.room()?.members.get(host.id);
      if (!member || member.state === "left") this.hostGone(host.id);
    });
  }

  /** Gives a queued run to a host that is ready, if nothing has to be read, asked or waited for. Says whether it did. */
  assignAtOnce(session: ParticipantSession, id: string): boolean {
    const live = this.#liveRuns.find(id);
    const run = live?.run;
    if (!live?.started || run?.queue === undefined || !this.#liveRuns.isCurrent(live) || this.#byRun.has(id))
      return false;
    if (run.placement.hostWasAbsent) return false;
    if (this.#context.shared.authorize || !session.keeperChannel.keepsUp || this.#isRevoked(run)) return false;
    session.keeperChannel.notify(this.#giveTo(session, live, run, live.started, undefined));
    return true;
  }

  /** Gives a queued run to a host, unless things have changed since the run was read. */
  async assign(session: ParticipantSession, id: string): Promise<AssignResult> {
    const live = this.#liveRuns.hold(id);
    const endTurn = await session.keeperChannel.takeTurn();
    let assignment: KeeperNotice | undefined;
    const needsHost = (): boolean => live.run?.queue !== undefined && !this.#byRun.has(id);
    try {
      return await this.#liveRuns.locked(id, async () => {
        if (needsHost()) assignment = await this.#prepare(session, live, live.run as StoredRun);
        if (!assignment) return needsHost() ? "declined" : "unneeded";
        session.keeperChannel.notify(assignment, endTurn);
        return "sent";
      });
    } finally {
      this.#liveRuns.release(live);
      if (!assignment) endTurn();
    }
  }

  report(session: ParticipantSession, report: Report): Promise<{ stop?: boolean }> {
    return this.#liveRuns.locked(report.id, async (live) => {
      const attempt = this.#byRun.get(report.id);
      const { run } = live;
      if (!run || attempt?.token !== report.token || attempt.host.id !== session.member.id) return { stop: true };
      if (!hostingRight(session.member.principal.grants, attempt.toolkit, subjectOf(session.member)))
        await this.#takeBack(attempt);
      else if (run.attempt?.token !== report.token || report.sequence > run.attempt.sequence)
        await this.#apply(session, attempt, run, report);
      // Its end was stored, though the store did not say so.
      else if (run.queue !== undefined) await this.#takeBack(attempt);
      return { stop: this.#byRun.get(report.id) !== attempt };
    });
  }

  /** The run has ended. If its host has not said so itself, it is told to abort. */
  ended({ id }: LiveRun): void {
    const attempt = this.#byRun.get(id);
    if (!attempt) return;
    this.#remove(attempt);
    const session = this.#context.room()?.members.get(attempt.host.id)?.session;
    if (attempt.live.run?.state !== "done")
      session?.keeperChannel.notify({ op: "abort", id, token: attempt.token } satisfies KeeperNotice);
  }

  /** A host drops the runs that it has not begun when it loses its link. */
  sessionClosed(session: ParticipantSession): void {
    for (const attempt of this.#attemptsAt(session.member.id)) {
      if (attempt.session === session) this.#takeBackSoon(attempt, (run) => run.queue !== undefined);
    }
  }

  hostGone(id: string): void {
    for (const attempt of this.#attemptsAt(id)) this.#takeBackSoon(attempt, () => true);
  }

  close(): void {
    for (const { cancelTimer } of this.#byHost.values()) cancelTimer?.();
  }

  #attemptsAt(host: string): Attempt[] {
    return [...(this.#byHost.get(host)?.byUser.values() ?? [])].flatMap((attempts) => [...attempts.values()]);
  }

  #pieces(id: string, part: Part, bytes = 1) {
    return this.#context.store.pieces(this.#context.name, id, part, START, bytes);
  }

  #isRevoked({ owner, user }: StoredRun): boolean {
    return this.#context.isRevoked(owner) || (user !== owner && this.#context.isRevoked(user));
  }

  async #prepare(session: ParticipantSession, live: LiveRun, run: StoredRun): Promise<KeeperNotice | undefined> {
    const { id, name, checkpoint } = run;
    const { member, room } = session;
    if (this.#isRevoked(run)) return void (await this.#liveRuns.cancel(live, ": its subject was revoked"));
    const atHand = live.started;
    // So that it is not given out a second time meanwhile.
    live.started = undefined;
    const [started, state, earlier] = await Promise.all([
      atHand ?? this.#readStarted(run),
      checkpoint && this.#pieces(id, "checkpoint"),
      run.placement.hostWasAbsent && run.attempts === 0 ? this.#keys.keyBefore(run, member) : undefined,
    ]);
    if (earlier?.key.run !== undefined) {
      const message = `${name} has another run under this key at that host. Start it again to get that run.`;
      return void (await this.#liveRuns.end(live, run, { code: "lost", message, started: "maybe" }));
    }
    const { caller, onBehalfOf } = started.request;
    const refusal = await askHook(room, name, { caller, host: member.principal, onBehalfOf }, false);
    // A hook that could not decide may do so later.
    if (refusal?.code === "unavailable") throw new Error(refusal.message);
    if (refusal) return void (await this.#liveRuns.end(live, run, refusal));
    if (!isReady(member, splitName(name)[0]) || member.session !== session) return undefined;
    return this.#giveTo(
      session,
      live,
      earlier ? { ...run, repeatsCall: true } : run,
      started,
      checkpoint && state && { state: textOfPiece(state), items: checkpoint.items },
    );
  }

  async #readStarted({ id, inputBytes }: StoredRun): Promise<Started> {
    const [request, input] = await Promise.all([
      this.#pieces(id, "request"),
      inputBytes <= MAX_INLINE_INPUT ? this.#pieces(id, "input", MAX_INLINE_INPUT + 1) : undefined,
    ]);
    return { request: JSON.parse(textOfPiece(request)), input: input && dataOf(input) };
  }

  /** Notes that the host has the run, and gives the notice that tells it so. */
  #giveTo(
    session: ParticipantSession,
    live: LiveRun,
    run: StoredRun,
    { request: { caller, onBehalfOf, params, meta }, input }: Started,
    checkpoint: Assignment["checkpoint"],
  ): KeeperNotice {
    const { id, name, key, user } = run;
    const { member } = session;
    const { clock } = this.#context.shared;
    // It only has to differ from the others. A report counts only if it comes from the attempt's host.
    const token = randomDigits(clock) + randomDigits(clock) + randomDigits(clock);
    live.started = undefined;
    this.#add(this.#liveRuns.hold(id), token, member.id, session, onBehalfOf ?? caller);
    return {
      op: "assign",
      id,
      token,
      name,
      key,
      params,
      meta,
      caller: partyFor(caller),
      onBehalfOf: onBehalfOf && partyFor(onBehalfOf),
      streamed: run.streamed,
      repeatsCall: run.repeatsCall,
      // Only a background call's run has no `keep`.
      timed: run.keep !== undefined,
      inputItems: run.input.item,
      input,
      items: run.output.item,
      // The user's own page could report any run as approved, so another subject's host asks again.
      approvedAt: run.approvedAt === user && subjectOf(member) !== user ? undefined : run.approvedAt,
      checkpoint,
    };
  }

  #apply(session: ParticipantSession, attempt: Attempt, before: StoredRun, report: Report): Promise<void> | undefined {
    const { live, token } = attempt;
    const { begin, piece, checkpoint, end, sequence } = report;
    const pieces: StoredPiece[] = [];
    const run = copyOf(before);
    if (begin && run.queue !== undefined) {
      const { streams, repeatable, ttl } = begin;
      const host = partyOf(session.member.principal);
      run.attempt = { streams, repeatable, ttl, host, token, sequence, giveUpAfter: session.giveUpAfter };
      run.attempts++;
      run.queue = run.startBy = undefined;
      run.active = true;
    }
    const begun = run.queue === undefined;
    run.state = report.waiting ? "waiting" : begun ? "running" : "queued";
    if (report.approved) run.approvedAt = subjectOf(session.member);
    if (piece) {
      if (!begun || piece.item !== run.output.item || piece.offset !== run.output.offset)
        return this.#liveRuns.end(live, before, {
          code: "lost",
          message: `${run.name} was ended because its host broke the protocol.`,
        });
      run.output = positionAfter(piece);
      run.outputBytes = (run.outputBytes ?? 0) + piece.data.length;
      run.bytes += piece.data.length;
      pieces.push(pieceOf("output", piece));
    }
    if (checkpoint && begun) {
      const stored = textPiece(checkpoint.state);
      const bytes = stored.data.length;
      run.bytes += bytes - (run.checkpoint?.bytes ?? 0);
      run.checkpoint = { items: Math.min(checkpoint.items, run.output.item), bytes };
      pieces.push(pieceOf("checkpoint", stored));
    }
    live.progress = report.progress ?? live.progress;
    if (report.progress) live.progressReports++;
    if (end?.outcome) run.bytes += Math.max(0, JSON.stringify(end.outcome).length - FREE_ERROR_BYTES);
    const tooLarge = checkRunBytes(run, this.#context);
    if (tooLarge) return this.#liveRuns.end(live, before, { ...tooLarge, started: "yes" });
    const changed =
      run.attempt !== before.attempt || run.state !== before.state || report.approved || pieces.length > 0;
    if (!changed && !end) return void this.#liveRuns.notify(live);

    if (begun) {
      run.progress = live.progress;
      const { streams, repeatable, ttl, host, giveUpAfter } = run.attempt as StoredAttempt;
      run.attempt = { streams, repeatable, ttl, host, token, sequence, giveUpAfter };
    }
    // Its tool was not entered after all.
    if (end?.outcome?.started === "no" && begun && !piece) run.attempts--;
    if (!end) return this.#liveRuns.write(live, run, { pieces });
    if (!end.handOver) return this.#liveRuns.end(live, run, end.outcome ?? wholeOutput(run), pieces, end.ttl);
    return this.#handOver(attempt, run, !begun || end.outcome?.started === "no", { pieces });
  }

  #takeBackSoon(attempt: Attempt, applies: (run: StoredRun) => boolean): void {
    const { live } = attempt;
    const current = (): boolean => this.#byRun.get(live.id) === attempt && !this.#context.closed;
    this.#liveRuns
      .locked(live.id, () => (current() && live.run && applies(live.run) ? this.#takeBack(attempt) : undefined))
      .catch(
        () =>
          current() &&
          this.#context.shared.clock.after(STORE_RETRY, () => current() && this.#takeBackSoon(attempt, applies)),
      );
  }

  #takeBack(attempt: Attempt): Promise<void> {
    const run = attempt.live.run as StoredRun;
    return this.#handOver(attempt, run, run.queue !== undefined, {});
  }

  /** Takes a run from its host. It goes back into its queue if starting it again is safe, and is lost otherwise. */
  async #handOver(attempt: Attempt, run: StoredRun, notStarted: boolean, { pieces }: Change): Promise<void> {
    const { live } = attempt;
    const { name, output, checkpoint, attempts } = run;
    const safe = checkpoint !== undefined || (run.attempt?.repeatable && output.item === 0);
    if (!notStarted && !(safe && attempts <= MAX_HANDOVERS)) {
      const why = safe ? `it has been handed over ${MAX_HANDOVERS} times already` : "it has no checkpoint";
      const message = `${name} was lost: its host has gone, and ${why}.`;
      return this.#liveRuns.end(live, run, { code: "lost", message, started: "yes" }, pieces);
    }
    if (run.queue === undefined) {
      const queued: StoredRun = {
        ...run,
        state: "queued",
        queue: queueOf(run),
        startBy: this.#context.shared.clock.wall() + run.startTimeout,
        active: run.dependsOn && true,
        output: { item: output.item, offset: 0 },
        outputBytes: run.outputBytes && run.outputBytes - output.offset,
        bytes: run.bytes - output.offset,
      };
      const whole = pieces?.filter(({ part, item }) => part !== "output" || item < output.item);
      await this.#liveRuns.write(live, queued, { pieces: whole, cutOutputAt: output.item });
    } else if (run !== live.run) await this.#liveRuns.write(live, run);
    this.#remove(attempt);
    this.#onQueued(live.run as StoredRun);
  }

  #add(live: LiveRun, token: string, id: string, session: ParticipantSession | undefined, user: Principal): Attempt {
    const host = this.#byHost.get(id) ?? { id, byUser: new Map() };
    const attempt: Attempt = { live, token, host, session, user, toolkit: splitName(live.run?.name ?? "")[0] };
    this.#byHost.set(id, host);
    this.#byRun.set(live.id, attempt);
    const ofUser = host.byUser.get(user.identity.id) ?? new BriefMap();
    host.byUser.set(user.identity.id, ofUser);
    ofUser.set(live.id, attempt);
    return attempt;
  }

  #remove(attempt: Attempt): void {
    const { live, host, user } = attempt;
    const ofUser = host.byUser.get(user.identity.id);
    this.#byRun.delete(live.id);
    this.#liveRuns.release(live);
    if (ofUser?.delete(live.id) && ofUser.size === 0) host.byUser.delete(user.identity.id);
    if (host.byUser.size > 0) return;
    host.cancelTimer?.();
    this.#byHost.delete(host.id);
  }
}

function wholeOutput({ name, output, queue }: StoredRun): Outcome | undefined {
  if (output.offset === 0 && queue === undefined) return undefined;
  return { code: "invalid_output", message: `The output of ${name} was cut short.`, started: "yes" };
}
