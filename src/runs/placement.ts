// Which hosts may take a run. The rules are those by which a caller chooses the host of a call on behalf of the run's
// user: that user's own personal toolkit comes first, and another's is reached only by a `to` that the application gave.
import { type Grants, matches, matchesAny, patternsAt, splitPattern } from "../../protocol/values/grants.js";
import { splitName } from "../../protocol/values/names.js";
import type { Target } from "../../protocol/wire/keeper-messages.js";
import type { RegisteredToolkit } from "../switch/catalog/participants.js";
import { subjectOf } from "../switch/identity/principal.js";
import type { Member } from "../switch/member.js";
import type { RoomContext } from "./room-context.js";
import type { StoredRun } from "./store.js";

export type Placed = Pick<StoredRun, "name" | "user" | "placement">;

/** The patterns of a `call` grant that cover a tool at some host. */
export function patternsFor({ call }: Grants, name: string): string[] {
  return call.filter((pattern) => matches(splitPattern(pattern)[0], name));
}

/** Those who have no name share their runs, but each is a subject of its own as a host. */
const userOf = ({ user, placement }: Placed): string => user || placement.userId;

function addressOf({ id, name, subject }: Target): string {
  return id !== undefined ? `id:${id}` : name !== undefined ? `name:${name}` : `subject:${subject}`;
}

export function queueOf({ name, placement: { to } }: Placed): string {
  return `${splitName(name)[0]} ${to ? addressOf(to) : ""}`;
}

/** The queues in which there may be runs for that host's toolkit. */
export function queuesFor({ principal: { identity } }: Member, toolkit: string): string[] {
  const { id, name, subject } = identity;
  const addresses = ["", `id:${id}`, `subject:${subject}`, ...(name === undefined ? [] : [`name:${name}`])];
  return addresses.map((address) => `${toolkit} ${address}`);
}

/** Whether it can be given work in that toolkit now. */
export function isReady(member: Member, toolkit: string): boolean {
  const { usesKeeper, session, probes, toolkits } = member;
  return usesKeeper && session?.state === "ready" && !probes && toolkits.get(toolkit)?.state === "hosted";
}

/** The hosts of a room's toolkits. */
export class HostIndex {
  readonly #context: RoomContext;
  /** By toolkit, those who may serve any user. A personal toolkit is found by its subject. */
  readonly #shared = new Map<string, Set<Member>>();
  readonly #known = new WeakMap<Member, readonly string[]>();

  constructor(context: RoomContext) {
    this.#context = context;
  }

  /** Notes what a member hosts now. Gives the names of those toolkits, and of those that it hosted before. */
  update(member: Member): Set<string> {
    const before = this.#known.get(member) ?? [];
    for (const name of before) {
      const hosts = this.#shared.get(name);
      if (hosts?.delete(member) && hosts.size === 0) this.#shared.delete(name);
    }
    for (const [name, { personal }] of member.toolkits) {
      if (!personal || !this.#context.shared.authenticate)
        this.#shared.set(name, (this.#shared.get(name) ?? new Set()).add(member));
    }
    this.#known.set(member, [...member.toolkits.keys()]);
    return new Set([...before, ...member.toolkits.keys()]);
  }

  sharedHostsOf(toolkit: string): Iterable<Member> {
    return this.#shared.get(toolkit) ?? [];
  }

  /** The hosts that come first for a run, whether they are present, away, draining or unloaded. */
  hostsFor(run: Placed): Member[] {
    const { name, placement } = run;
    const { to, userId } = placement;
    const user = userOf(run);
    const [toolkit] = splitName(name);
    const room = this.#context.room();
    if (!room) return [];
    const fits = (member: Member): boolean => this.#fits(member, run);
    const addressed = to ? [...room.find(addressOf(to))].filter(fits) : undefined;
    const own = (addressed ?? room.membersOf(user).filter(fits)).filter(
      (member) => subjectOf(member) === user && member.toolkits.get(toolkit)?.personal,
    );
    const first = own.find(({ id, toolkits }) => {
      const { state, tab } = toolkits.get(toolkit) as RegisteredToolkit;
      return state === "hosted" && (id === userId || tab?.includes(userId));
    });
    if (own.length > 0) return first ? [first] : own;
    return addressed ?? [...this.sharedHostsOf(toolkit)].filter(fits);
  }

  /** The one host that a run would go to, if it can be told. */
  hostOf(run: Placed): Member | undefined {
    const [toolkit] = splitName(run.name);
    const hosts = this.hostsFor(run);
    if (areAmbiguous(hosts, toolkit)) return undefined;
    return hosts.find((member) => isReady(member, toolkit)) ?? hosts[0];
  }

  /** Those of `hosts` that may be given the run now. None, if it cannot be told which one is meant. */
  takersAmong(hosts: readonly Member[], toolkit: string): Member[] {
    return areAmbiguous(hosts, toolkit) ? [] : hosts.filter((member) => isReady(member, toolkit));
  }

  #fits(member: Member, run: Placed): boolean {
    const { name, placement } = run;
    const { to, named, granted, within } = placement;
    const user = userOf(run);
    const [toolkit, tool] = splitName(name);
    const hosted = member.toolkits.get(toolkit);
    const subject = subjectOf(member);
    if (!hosted || !(hosted.listed || to) || !hosted.described.tools.includes(tool)) return false;
    if (to && to.id === undefined && (to.subject ?? subject) !== subject) return false;
    const own = hosted.personal && subject === user;
    if (hosted.personal && !own && (hosted.state === "unloaded" || (!named && this.#context.shared.authenticate)))
      return false;
    const covers = (patterns: readonly string[]): boolean => matchesAny(patternsAt(patterns, subject, user), name);
    return covers(granted) && (own || !within || covers(within));
  }
}

/**
 * An away host that is not personal does not count: it was most likely replaced by the one that is present. It does
 * count against one that has its name under another subject, since anyone can give a name.
 */
export function areAmbiguous(hosts: readonly Member[], toolkit: string): boolean {
  if (hosts.length < 2) return false;
  const hosting = hosts.filter(({ toolkits }) => toolkits.get(toolkit)?.state === "hosted");
  if (hosting.every(({ toolkits }) => toolkits.get(toolkit)?.pool)) return false;
  const isClaimed = (away: Member): boolean => {
    const { name } = away.principal.identity;
    const claims = ({ state, usage, principal }: Member): boolean =>
      state === "present" && usage !== away.usage && principal.identity.name === name;
    return name !== undefined && hosting.some(claims);
  };
  const serving = hosting.flatMap((member) => {
    const hosted = member.toolkits.get(toolkit) as RegisteredToolkit;
    return member.state === "present" || hosted.personal || isClaimed(member) ? hosted : [];
  });
  return serving.length > 1 && !serving.every(({ pool }) => pool);
}
