// Who has which key. Before a host starts a call with a key it claims the key here, and the claim is stored before the
// tool runs. So whichever host is asked next learns that the key is taken, and by whom. The store holds only a hash of the
// key: a call's outcome stays at the host that ran it.
import { amend, isToolError, ToolError } from "../../protocol/values/errors.js";
import { hostingRight } from "../../protocol/values/grants.js";
import { splitName } from "../../protocol/values/names.js";
import type { ClaimReply, ClaimRequest } from "../../protocol/wire/keeper-messages.js";
import { partyOf, subjectOf } from "../switch/identity/principal.js";
import type { ParticipantSession } from "../switch/session.js";
import { type FreeKey, type KeyFinder, type KeyQuery, partFor } from "./key-finder.js";
import { DAY } from "./live-runs.js";
import type { RoomContext } from "./room-context.js";
import type { StoredKey } from "./store.js";

/** A key lasts this long beyond its `ttl` if its holder never says that the call has ended. It may be cut off, and still running. */
const UNSETTLED_TIME = 30 * DAY;

export class KeyClaims {
  readonly #context: RoomContext;
  readonly #finder: KeyFinder;

  constructor(context: RoomContext, finder: KeyFinder) {
    this.#context = context;
    this.#finder = finder;
  }

  async claim(session: ParticipantSession, request: ClaimRequest): Promise<ClaimReply> {
    const { member } = session;
    const { name, key, caller, onBehalfOf, to, pool = false } = request;
    if (!hostingRight(member.principal.grants, splitName(name)[0], subjectOf(member)))
      throw new ToolError("denied", `Only a host of ${name} may take its keys.`);
    const part = partFor(member, request);
    const query: KeyQuery = { name, key, caller, onBehalfOf, to, part, host: member, pool };
    try {
      const result = await this.#finder.findOrTake(session, query, (free) => this.#take(session, request, free));
      return "made" in result ? result.made : await this.#verdictOn(session, request, result.found.key);
    } catch (error) {
      if (!isToolError(error) || error.code !== "unavailable" || error.data) throw error;
      // If this claim is a repeat, the first may have taken the key.
      throw amend(error, { data: { hash: this.#finder.hashOf(query, pool ? { part } : query) } });
    }
  }

  /** The call that had the key has ended. Without `ttl` its tool never started. */
  settle({ member }: ParticipantSession, hash: string, nonce: string, ttl: number | undefined): Promise<void> {
    const { store, name, shared } = this.#context;
    return this.#finder.locked(hash, async (stored) => {
      if (stored?.holder !== member.id || stored.nonce !== nonce) return;
      if (ttl === undefined) await store.write(name, { dropKey: hash });
      else await store.write(name, { key: { ...stored, expiresAt: shared.clock.wall() + ttl } });
    });
  }

  /**
   * The subject whose limit a claim counts against. The caller is only the host's word, so a page cannot use up another
   * user's keys, and no host gets past the limit by making up callers.
   */
  #payerOf({ member, room }: ParticipantSession, { name, caller }: ClaimRequest): string {
    const subject = subjectOf(member);
    const shared = hostingRight(member.principal.grants, splitName(name)[0], subject) === "shared";
    return shared && (caller === "" || room.membersOf(caller).length > 0) ? caller : subject;
  }

  async #take(session: ParticipantSession, request: ClaimRequest, { hash }: FreeKey): Promise<ClaimReply> {
    const { store, name, shared } = this.#context;
    const { member } = session;
    const key: StoredKey = {
      hash,
      owner: this.#payerOf(session, request),
      holder: member.id,
      host: partyOf(member.principal),
      nonce: request.nonce,
      earlier: request.earlier || undefined,
      print: this.#finder.printOf(request),
      expiresAt: shared.clock.wall() + UNSETTLED_TIME + request.ttl,
    };
    try {
      await store.write(name, { key });
    } catch (error) {
      // A write that fails may have happened. The key must then not stay taken for a call that never starts.
      if (!isToolError(error) || error.code !== "unavailable") throw error;
      const stored = await store.key(name, hash).catch(() => {
        throw amend(error, { started: "maybe", data: { hash } });
      });
      if (stored?.nonce !== key.nonce) throw error;
    }
    return { verdict: "yours", hash };
  }

  async #verdictOn(session: ParticipantSession, request: ClaimRequest, taken: StoredKey): Promise<ClaimReply> {
    if (taken.run !== undefined) return { verdict: "run" };
    // Unless this claim is a repeat, the host would have known the outcome if it still had it.
    if (taken.holder === session.member.id)
      return taken.nonce === request.nonce ? { verdict: "yours", hash: taken.hash } : { verdict: "lost" };
    // Among such callers a key holds only at its host, and they wait for no other.
    if (request.earlier) return taken.earlier ? { verdict: "lost" } : { verdict: "host", id: taken.holder as string };
    const holder = await this.#finder.holderOf(session, taken, request.name);
    return holder ? { verdict: "host", id: holder.id } : { verdict: "lost" };
  }
}
