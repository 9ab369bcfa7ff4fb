// Accepts runs. A small input comes with the `start`. A large or streamed one comes in several, and the run is then
// stored as `uploading`, where nobody sees it, until the last. A `start` that is repeated finds its run by its id or by
// its key, so a server that is killed neither loses nor doubles it.

import { amend, isToolError, ToolError } from "../../protocol/values/errors.js";
import { PERSON_TOOLKIT } from "../../protocol/values/grants.js";
import { formatBytes } from "../../protocol/values/limits.js";
import { splitName } from "../../protocol/values/names.js";
import {
  type KeeperRequests,
  type Piece,
  positionAfter,
  type StartRequest,
} from "../../protocol/wire/keeper-messages.js";
import type { Outcome } from "../../protocol/wire/outcome.js";
import { type Principal, partyOf, subjectOf } from "../switch/identity/principal.js";
import type { Member } from "../switch/member.js";
import { rightToActFor } from "../switch/policy/behalf.js";
import { askHook, checkRate } from "../switch/policy/checks.js";
import type { ParticipantSession } from "../switch/session.js";
import { probesOf } from "../switch/takeover.js";
import type { KeyFinder } from "./key-finder.js";
import { KeyedStarts } from "./keyed-starts.js";
import { DAY, DEFAULT_TTL, type LiveRun, type LiveRuns, STORE_RETRY } from "./live-runs.js";
import { areAmbiguous, type HostIndex, patternsFor, queueOf } from "./placement.js";
import { ownerOf, type RoomContext } from "./room-context.js";
import { copyOf, type RunCopy } from "./run-copy.js";
import { dataOf, MAX_INLINE_INPUT, pieceOf, pieceOfRequest, type RunRequest, START } from "./run-request.js";
import type { StoredPiece, StoredRun } from "./store.js";

/** An upload is given up if its next piece does not come within this time. */
const UPLOAD_TIME = DAY;
/** What a run counts for beside its pieces. */
const RUN_OVERHEAD = 1024;

type Reply = KeeperRequests["start"][1];

/** A run that is not yet stored as it is here, and the pieces that are to be stored with it. */
interface Draft {
  readonly run: RunCopy;
  readonly pieces: StoredPiece[];
  /** Set if nothing of it has been stored before. */
  readonly request?: RunRequest;
}

const errorOf = ({ code, message, retryAfter }: Outcome): ToolError => new ToolError(code, message, { retryAfter });

const inputIsGone = (name: string): ToolError =>
  new ToolError("unavailable", `${name} was not started: the server no longer has the start of its input.`);

export function checkRunBytes({ name, bytes }: StoredRun, { shared: { limits } }: RoomContext): Outcome | undefined {
  if (bytes <= limits.maxRunBytes + RUN_OVERHEAD) return undefined;
  return { code: "too_large", message: `A run of ${name} is over maxRunBytes (${formatBytes(limits.maxRunBytes)}).` };
}

export class RunAcceptor {
  readonly #context: RoomContext;
  readonly #liveRuns: LiveRuns;
  readonly #keys: KeyFinder;
  readonly #hosts: HostIndex;
  readonly #keyed: KeyedStarts;
  readonly #onQueued: (run: StoredRun) => void;
  /** The runs whose write failed and may have happened, each with the function that stops asking about it. */
  readonly #inDoubt = new Map<string, () => void>();
  #lastOrder = 0;

  constructor(
    context: RoomContext,
    liveRuns: LiveRuns,
    keys: KeyFinder,
    hosts: HostIndex,
    onQueued: (run: StoredRun) => void,
  ) {
    this.#context = context;
    this.#liveRuns = liveRuns;
    this.#keys = keys;
    this.#hosts = hosts;
    this.#keyed = new KeyedStarts(context, keys, hosts);
    this.#onQueued = onQueued;
  }

  get idle(): boolean {
    return this.#inDoubt.size === 0;
  }

  close(): void {
    for (const cancel of this.#inDoubt.values()) cancel();
  }

  start(session: ParticipantSession, request: StartRequest): Promise<Reply> {
    const { member, room } = session;
    if (room.shared.authenticate && subjectOf(member) === member.id)
      return Promise.resolve({ unsupported: "a run belongs to a subject, and your token names nobody" });
    // Who may be asked depends on the first bytes of the input, and the keeper reads no input.
    if (splitName(request.name)[0] === PERSON_TOOLKIT)
      return Promise.resolve({ unsupported: "a person is asked with a call" });
    // Taken now, so that one starter's runs keep their order whatever each has to wait for.
    const order = this.#nextOrder();
    return this.#liveRuns.locked(request.id, async (live) => {
      const known = live.run;
      const hash = this.#hashOfId(request);
      if (known && known.owner !== ownerOf(session)) throw new ToolError("invalid_input", "That run's id is taken.");
      if (known && known.state !== "uploading") return { id: known.id };
      if (known) this.#checkRights(session, known);
      else if (hash !== undefined && (await this.#isTaken(hash))) return { id: request.id };
      else if (live.expired) await this.#liveRuns.drop(live);
      const draft = known ? { run: copyOf(known), pieces: [] } : this.#draft(session, request, order);
      const { key, more, piece } = request;
      // An upload is dropped when its key turns out to have a run. A repeat of its last piece must find that run again.
      if (!known && key !== undefined && !more && piece && piece.item + piece.offset > 0)
        return this.#keyed.start(session, request, draft.run, () => Promise.reject(inputIsGone(request.name)));
      if (piece) addInput(draft, piece);
      const tooLarge = checkRunBytes(draft.run, this.#context);
      if (tooLarge) throw errorOf(tooLarge);
      // A key that has a run gives it whether or not a host is there, so with a key only the last piece can tell.
      if (request.more && (known || request.key !== undefined)) return this.#upload(live, draft);
      if (request.key !== undefined) return this.#startUnderKey(session, request, live, draft);
      return (
        (known ? undefined : await this.#checkHosts(session, request, draft.run)) ??
        (await (request.more ? this.#upload(live, draft) : this.#accept(live, draft)))
      );
    });
  }

  /** A run that is kept only briefly may be gone when its `start` is repeated. So its id is held as a key is. */
  #hashOfId({ id, key, keep = DAY }: StartRequest): string | undefined {
    return key === undefined && keep < DEFAULT_TTL ? this.#context.shared.hash(`run ${id}`) : undefined;
  }

  #isTaken(hash: string): Promise<boolean> {
    return this.#keys.locked(hash, async (stored) => stored !== undefined);
  }

  /** An upload may take long, and must not outlast the rights with which it began. */
  #checkRights(session: ParticipantSession, { name, dependsOn }: StoredRun): void {
    if (patternsFor(session.member.principal.grants, name).length === 0)
      throw new ToolError("not_found", `There is no tool ${name}.`);
    if (dependsOn) this.#userOf(session, { name, forId: dependsOn.user });
  }

  #nextOrder(): number {
    this.#lastOrder = Math.max(this.#lastOrder + 1, Math.floor(this.#context.shared.clock.wall()) * 1000);
    return this.#lastOrder;
  }

  #draft(session: ParticipantSession, request: StartRequest, order: number): Draft {
    const { id, name, key, params, meta, to, named, keep, startTimeout = DAY } = request;
    const { member, room } = session;
    const { identity, grants } = member.principal;
    const granted = patternsFor(grants, name);
    if (granted.length === 0) throw new ToolError("not_found", `There is no tool ${name}.`);
    const tooFast = checkRate({ room, caller: session });
    if (tooFast) throw errorOf(tooFast);
    const onBehalfOf = this.#userOf(session, request);
    const user = onBehalfOf?.identity ?? identity;
    const started: RunRequest = { caller: member.principal, onBehalfOf, params, meta };
    const piece = pieceOfRequest(started);
    const lasts = !onBehalfOf || grants.actFor || user.subject === identity.subject;
    const run = copyOf({
      id,
      order,
      name,
      key,
      owner: ownerOf(session),
      user: onBehalfOf ? user.subject : ownerOf(session),
      caller: partyOf(member.principal),
      onBehalfOf: onBehalfOf && partyOf(onBehalfOf),
      state: "uploading",
      bytes: RUN_OVERHEAD + piece.data.length,
      createdAt: room.shared.clock.wall(),
      expiresAt: 0,
      startTimeout,
      keep,
      keyHash: this.#hashOfId(request),
      placement: {
        to,
        named,
        userId: user.id,
        granted,
        within: onBehalfOf && request.within ? patternsFor(onBehalfOf.grants, name) : undefined,
      },
      dependsOn: lasts ? undefined : { starter: member.id, user: user.id },
      streamed: request.streamed === true,
      input: START,
      output: START,
      inputBytes: 0,
      outputBytes: 0,
      attempts: 0,
    });
    return { run, pieces: [piece], request: started };
  }

  #userOf(
    session: ParticipantSession,
    { name, forId, forSubject, forName }: Omit<StartRequest, "id">,
  ): Principal | undefined {
    if (forId === undefined && forSubject === undefined) return undefined;
    const user = rightToActFor({ room: session.room, caller: session, host: session }, forId, forSubject, forName);
    if (user) return { identity: user.identity, grants: user.grants };
    const reason = session.member.principal.grants.actFor
      ? "names nobody in the room"
      : "needs the actFor grant, or a call now being served for that participant";
    // After a cut, the call that gives the right may be about to resume.
    throw new ToolError("denied", `${name} was refused: onBehalfOf ${reason}.`, { data: { again: true } });
  }

  /** Throws if the run has no host to go to, or may not go to the one that it has. */
  async #checkHosts(session: ParticipantSession, request: StartRequest, run: StoredRun): Promise<Reply | undefined> {
    const [toolkit] = splitName(run.name);
    let hosts = this.#hosts.hostsFor(run);
    // One of them may be about to take over from another.
    const probes = areAmbiguous(hosts, toolkit) && probesOf(hosts);
    if (probes) hosts = await probes.then(() => this.#hosts.hostsFor(run));
    const able = hosts.find(({ usesKeeper }) => usesKeeper);
    if (hosts.length === 0 && !request.wait) throw new ToolError("not_found", `There is no tool ${run.name}.`);
    if (areAmbiguous(hosts, toolkit))
      throw new ToolError("ambiguous", `Several participants host ${toolkit}. Choose one with "to".`);
    if (needsEarlierRelease(hosts, toolkit, request)) return { unsupported: "its host is of an earlier release" };
    if (!able || !this.#context.shared.authorize) return undefined;
    const parties = {
      caller: session.member.principal,
      host: able.principal,
      onBehalfOf: this.#userOf(session, request),
    };
    const refusal = await askHook(session.room, run.name, parties, false);
    if (refusal) throw errorOf(refusal);
    return undefined;
  }

  async #upload(live: LiveRun, { run, pieces }: Draft): Promise<Reply> {
    run.expiresAt = this.#context.shared.clock.wall() + UPLOAD_TIME;
    await this.#liveRuns.write(live, run, { pieces });
    return {};
  }

  async #accept(live: LiveRun, { run, pieces, request }: Draft): Promise<Reply> {
    if (run.input.offset > 0 || (!run.streamed && run.input.item !== 1))
      throw new ToolError("invalid_input", `The input of ${run.name} is not whole.`);
    run.state = "queued";
    run.queue = queueOf(run);
    run.startBy = this.#context.shared.clock.wall() + run.startTimeout;
    run.active = run.dependsOn && true;
    run.expiresAt = 0;
    try {
      await this.#liveRuns.write(live, run, { pieces });
    } catch (error) {
      // A write that fails may have happened, and only the store can say.
      if (!isToolError(error) || error.code !== "unavailable" || live.loaded) throw error;
      await this.#liveRuns.load(live).catch(() => {
        this.#announceIfStored(run.id);
        throw amend(error, { started: "maybe" });
      });
      if (live.run?.state !== "queued") throw error;
    }
    if (request) {
      const input =
        run.inputBytes <= MAX_INLINE_INPUT ? dataOf(pieces.filter(({ part }) => part === "input")) : undefined;
      live.started = { request, input };
    }
    this.#announce(live.run as StoredRun);
    return { id: run.id };
  }

  #announce(run: StoredRun): void {
    this.#inDoubt.get(run.id)?.();
    this.#inDoubt.delete(run.id);
    this.#context.listener("accepted", this.#context.name, run);
    this.#onQueued(run);
  }

  /** Asks the store until it says whether it has the run. */
  #announceIfStored(id: string): void {
    const { clock } = this.#context.shared;
    if (this.#inDoubt.has(id) || this.#context.closed) return;
    const look = (): void => {
      this.#liveRuns
        .locked(id, ({ run }) => this.#inDoubt.delete(id) && run?.queue !== undefined && this.#announce(run))
        .catch(() => this.#inDoubt.delete(id) && this.#announceIfStored(id));
    };
    this.#inDoubt.set(id, clock.after(STORE_RETRY, look));
  }

  async #startUnderKey(
    session: ParticipantSession,
    request: StartRequest,
    live: LiveRun,
    draft: Draft,
  ): Promise<Reply> {
    const reply = await this.#keyed.start(session, request, draft.run, async (keyed) => {
      const refusal = keyed.repeatsCall ? undefined : await this.#checkHosts(session, request, keyed);
      return refusal ?? this.#accept(live, { run: copyOf(keyed), pieces: draft.pieces, request: draft.request });
    });
    // The key had a run already, or there can be none.
    if (live.run?.state === "uploading") await this.#liveRuns.drop(live);
    return reply;
  }
}

/** A piece that the run has already is a repeat, and is left out. */
function addInput({ run, pieces }: Draft, piece: Piece): void {
  if (piece.item < run.input.item || (piece.item === run.input.item && piece.offset < run.input.offset)) return;
  if (piece.item !== run.input.item || piece.offset !== run.input.offset) throw inputIsGone(run.name);
  run.input = positionAfter(piece);
  run.inputBytes += piece.data.length;
  run.bytes += piece.data.length;
  pieces.push(pieceOf("input", piece));
}

/**
 * Whether the work must be left to a call. A pool's member that knows no keeper may have had the key, or be given it, so
 * one such member is enough for that. A run that may `wait` can wait for a newer host.
 */
function needsEarlierRelease(hosts: readonly Member[], toolkit: string, { key, wait }: StartRequest): boolean {
  const earlier = hosts.filter(({ usesKeeper }) => !usesKeeper);
  if (earlier.length === hosts.length) return earlier.some(({ state }) => !wait || state === "present");
  const serves = ({ toolkits }: Member) => toolkits.get(toolkit)?.pool && toolkits.get(toolkit)?.state === "hosted";
  return key !== undefined && earlier.some(serves);
}
