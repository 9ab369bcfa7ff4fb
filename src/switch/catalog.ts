import { callPatterns, type Grants, NO_GRANTS } from "../../protocol/grants.js";
import type { PeerEntry } from "../../protocol/messages.js";
import { type Audience, viewOf } from "./descriptions.js";
import type { Member } from "./member.js";
import type { Session } from "./session.js";
import type { Shared } from "./settings.js";

/** Changes are gathered for one millisecond for every so many connections, since each may go to all of them. */
const CONNECTIONS_PER_MS = 20;
const MAX_GATHERING = 250;

export function watchKeys({ principal: { identity } }: Member): string[] {
  return identity.name === undefined ? [`id:${identity.id}`] : [`id:${identity.id}`, `name:${identity.name}`];
}

const sees = (audience: Audience, member: Member): boolean =>
  member.announced.some((described) => viewOf(described, audience) !== "");

/**
 * Decides who hears of a participant: those who may call one of its listed toolkits, those who watch it, and those who
 * asked for the full list. A participant that only calls costs the others nothing.
 */
export class Catalog {
  readonly #shared: Shared;
  readonly #audiences = new Map<string, Audience>();
  readonly #hosts = new Set<Member>();
  readonly #watchers = new Map<string, Set<Session>>();
  readonly #subscribers = new Set<Session>();
  readonly #changed = new Set<Member>();
  #connections = 0;

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  /** Starts `session`'s catalog with the hosts that it may call. Follow it with `remove`. */
  add(session: Session, grants: Grants): Audience {
    const call = callPatterns(grants);
    const key = this.#shared.hash(JSON.stringify(call));
    const audience = this.#audiences.get(key) ?? { key, grants: { ...NO_GRANTS, call }, sessions: new Set() };
    this.#audiences.set(key, audience);
    audience.sessions.add(session);
    this.#connections++;
    return audience;
  }

  remove(session: Session): void {
    const { audience } = session;
    audience.sessions.delete(session);
    if (audience.sessions.size === 0) this.#audiences.delete(audience.key);
    this.#subscribers.delete(session);
    this.#connections--;
    for (const key of session.feed.watches ?? []) this.unwatch(session, key);
  }

  /** The first catalog: the hosts, and whoever `session` asked to hear of before it was ready. */
  sendFirst(session: Session): void {
    const { feed, room } = session;
    for (const member of this.#hosts) if (sees(session.audience, member)) feed.add(member);
    for (const key of feed.watches ?? []) for (const member of room.find(key)) feed.add(member);
    if (this.#subscribers.has(session)) for (const member of room.members.values()) feed.add(member);
  }

  subscribe(session: Session, members: Iterable<Member>): void {
    if (this.#subscribers.has(session)) return;
    this.#subscribers.add(session);
    for (const member of members) session.feed.add(member);
  }

  watch(session: Session, key: string): void {
    this.#watchers.set(key, (this.#watchers.get(key) ?? new Set<Session>()).add(session));
  }

  unwatch(session: Session, key: string): void {
    const watchers = this.#watchers.get(key);
    if (watchers?.delete(session) && watchers.size === 0) this.#watchers.delete(key);
  }

  changed(member: Member): void {
    member.entries = undefined;
    const listed = listedBy(member);
    if (listed.length > 0) {
      member.announced = [...new Set([...member.announced, ...listed])];
      this.#hosts.add(member);
    } else this.#hosts.delete(member);
    if (this.#changed.size === 0) {
      const delay = Math.min(MAX_GATHERING, this.#connections / CONNECTIONS_PER_MS);
      if (delay < 1) this.#shared.clock.defer(this.#publish);
      else this.#shared.clock.after(delay, this.#publish);
    }
    this.#changed.add(member);
  }

  /** Gives `session` the changes that are still being gathered. */
  catchUp(session: Session): void {
    for (const member of this.#changed) {
      if (sees(session.audience, member) || this.#subscribers.has(session) || session.feed.watching(member)) {
        session.feed.add(member);
      }
    }
  }

  /** What `session` may know of `member`, packed. */
  entry(member: Member, session: Session): Uint8Array {
    const { audience } = session;
    const watching = session.feed.watching(member);
    const cached = watching ? undefined : member.entries?.get(audience);
    if (cached) return cached;
    const toolkits: PeerEntry["toolkits"] = [];
    for (const [name, { described, listed, pool }] of member.toolkits) {
      const view = viewOf(described, audience);
      if (view && (listed || watching)) toolkits.push([name, view, listed, pool]);
    }
    const { id, name, subject, attributes } = member.principal.identity;
    const state = member.state === "joining" ? "away" : member.state;
    const entry = this.#shared.pack({ id, name, subject, attributes, state, toolkits } satisfies PeerEntry);
    if (!watching) member.entries = (member.entries ?? new WeakMap()).set(audience, entry);
    return entry;
  }

  readonly #publish = (): void => {
    for (const member of this.#changed) {
      const hearers: (Set<Session> | undefined)[] = [this.#subscribers];
      if (this.#watchers.size > 0) hearers.push(...watchKeys(member).map((key) => this.#watchers.get(key)));
      if (member.announced.length > 0) {
        for (const audience of this.#audiences.values()) if (sees(audience, member)) hearers.push(audience.sessions);
        member.announced = listedBy(member);
      }
      for (const sessions of hearers) for (const session of sessions ?? []) session.feed.add(member);
    }
    this.#changed.clear();
  };
}

function listedBy(member: Member): Member["announced"] {
  return [...member.toolkits.values()].filter(({ listed }) => listed).map(({ described }) => described);
}
