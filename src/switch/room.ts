import { Catalog } from "./catalog.js";
import type { Verified } from "./credentials.js";
import { Descriptions } from "./descriptions.js";
import { type Hosted, type Member, NO_TOOLKITS, type Principal } from "./member.js";
import { Observers } from "./observers.js";
import type { Session } from "./session.js";
import type { Shared } from "./settings.js";
import type { Share } from "./share.js";

/**
 * Who is in one room.
 *
 *     joining ──ready──▶ present ◀──ready── away ──window──▶ gone
 *                           │ └───socket lost──▶┘
 *                           └──goodbye──▶ left
 */
export class Room {
  readonly name: string;
  readonly shared: Shared;
  readonly instance: string;
  readonly members = new Map<string, Member>();
  /** The connections that are ready, by slot. */
  readonly sessions = new Map<number, Session>();
  /** By bearer. */
  readonly shares = new Map<string, Share>();
  readonly catalog: Catalog;
  readonly descriptions: Descriptions;
  readonly observers: Observers;
  readonly #named = new Map<string, Set<Member>>();
  readonly #onEmpty: () => void;
  #lastSlot = 0;

  constructor(name: string, shared: Shared, onEmpty: () => void) {
    this.name = name;
    this.shared = shared;
    this.instance = shared.hash(`${shared.clock.wall()} ${shared.clock.random()}`);
    this.catalog = new Catalog(shared);
    this.descriptions = new Descriptions(shared);
    this.observers = new Observers(shared);
    this.#onEmpty = onEmpty;
  }

  /** The members that a watch key names. */
  find(key: string): Iterable<Member> {
    if (key.startsWith("name:")) return this.#named.get(key.slice(5)) ?? [];
    const member = this.members.get(key.slice(3));
    return member ? [member] : [];
  }

  /** The member that a new connection speaks for. */
  enter(principal: Verified, epoch: number): Member {
    const { id } = principal.identity;
    let member = this.members.get(id);
    if (!member) {
      const { bearer } = principal;
      const share = this.shares.get(bearer) ?? { bearer, members: 0, bytes: 0 };
      this.shares.set(bearer, share);
      share.members++;
      member = {
        id,
        share,
        principal,
        epoch,
        state: "joining",
        session: undefined,
        toolkits: NO_TOOLKITS,
        announced: [],
        entries: undefined,
        cancelTimeout: undefined,
      };
      this.members.set(id, member);
      this.shared.members++;
    }
    member.epoch = epoch;
    this.identify(member, principal);
    return member;
  }

  identify(member: Member, principal: Principal): void {
    this.#unname(member);
    member.principal = principal;
    const { name } = principal.identity;
    if (name !== undefined) this.#named.set(name, (this.#named.get(name) ?? new Set<Member>()).add(member));
    if (member.state === "present") this.catalog.changed(member);
  }

  /** Makes a member present with all its toolkits in one step. Gives its connection's slot. */
  arrive(member: Member, session: Session, toolkits: ReadonlyMap<string, Hosted>): number {
    member.cancelTimeout?.();
    member.cancelTimeout = undefined;
    member.state = "present";
    this.host(member, toolkits);
    // A slot is not used again while anyone could remember it.
    do this.#lastSlot = (this.#lastSlot % 0xffff_ffff) + 1;
    while (this.sessions.has(this.#lastSlot));
    this.sessions.set(this.#lastSlot, session);
    return this.#lastSlot;
  }

  /** Replaces a member's toolkits, and releases the descriptions of those that are not among the new. */
  host(member: Member, toolkits: ReadonlyMap<string, Hosted>): void {
    for (const [name, hosted] of member.toolkits) {
      if (toolkits.get(name) !== hosted) this.descriptions.release(hosted.described);
    }
    member.toolkits = toolkits;
    this.catalog.changed(member);
  }

  /** A member's connection has ended. With no `patience` it is not waited for. */
  part(member: Member, patience: number): void {
    member.session = undefined;
    if (patience === 0 || member.state === "joining") this.remove(member, "left");
    else {
      member.state = "away";
      this.catalog.changed(member);
      member.cancelTimeout ??= this.shared.clock.after(patience, () => {
        member.cancelTimeout = undefined;
        if (!member.session) this.remove(member, "gone");
      });
    }
  }

  remove(member: Member, state: "gone" | "left"): void {
    member.cancelTimeout?.();
    if (member.state !== "joining") {
      member.state = state;
      this.host(member, NO_TOOLKITS);
    }
    this.#unname(member);
    this.members.delete(member.id);
    if (--member.share.members === 0) this.shares.delete(member.share.bearer);
    this.shared.members--;
    if (this.members.size === 0) this.#onEmpty();
  }

  #unname(member: Member): void {
    const { name = "" } = member.principal.identity;
    const named = this.#named.get(name);
    if (named?.delete(member) && named.size === 0) this.#named.delete(name);
  }
}
