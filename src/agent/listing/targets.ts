// Decides which hosts' toolkits a model may use, and how a call addresses each. It starts from the toolkits that the
// room lists for the user, and applies the options `to` and `hosts` and the user's grants. Most of the work is for
// tabs, which get a new id at each reload and must not be mistaken for one another.
import { matches, PERSON_TOOLKIT } from "../../../protocol/values/grants.js";
import type { Address } from "../../toolkit/call-options.js";
import type { Context } from "../../toolkit/context.js";
import type { Room, RoomToolkit } from "../../toolkit/room.js";
import type { AgentOptions } from "../options/agent-options.js";
import type { User } from "../options/user.js";

/** A toolkit, or the part of it that the model may use, and the options that take a call there. */
export interface Target {
  readonly toolkit: RoomToolkit;
  readonly to: Address | undefined;
  /** The application has named another subject's tab. */
  readonly crossUsers: boolean;
  /** It is a tab that the model may not choose, where it has to choose. */
  readonly isOthers?: boolean;
}

interface Source {
  room: Room;
  /** The call that the model works for. */
  ctx?: Context<unknown>;
  /** Whether hosts that are draining count. */
  draining: boolean;
}

const targetOf = (toolkit: RoomToolkit, to: Address | undefined): Target => ({ toolkit, to, crossUsers: false });

/**
 * Gives the address for each toolkit of `granted`. Where a grant leaves out some hosts of a toolkit, a call must name the
 * subject of the others.
 */
export function grantedAddresses(granted: RoomToolkit[], all: RoomToolkit[], to?: Address) {
  const byName = new Map<string, { subjects: Set<string>; leftOut: number }>();
  for (const { name, host, tools } of all) {
    const { subjects = new Set<string>(), leftOut = 0 } = byName.get(name) ?? {};
    byName.set(name, { subjects: subjects.add(host.subject), leftOut: leftOut + tools.length });
  }
  for (const { name, tools } of granted) {
    const hosts = byName.get(name);
    if (hosts) hosts.leftOut -= tools.length;
  }
  return ({ name, host: { subject } }: RoomToolkit): Address | undefined => {
    const hosts = byName.get(name);
    return hosts && hosts.subjects.size > 1 && hosts.leftOut > 0 ? ({ ...to, subject } as Address) : to;
  };
}

/** The targets of one set of tools. It remembers whose tabs the options name, since a tab may go. */
export class TargetFinder {
  readonly #room: Room;
  readonly #ctx: Context<unknown> | undefined;
  readonly #options: AgentOptions;
  readonly #draining: boolean;
  readonly #tabSubjects = new Map<Address, string>();
  /** Named tabs whose user was seen to have another open. A new tab cannot be told from that one. */
  readonly #amongOthers = new Set<Address>();

  constructor(options: AgentOptions, { room, ctx, draining }: Source) {
    this.#draining = draining;
    this.#room = room;
    this.#ctx = ctx;
    this.#options = options;
  }

  /** In an order that does not depend on who came first. */
  targets(user: User, withinGrants: boolean): Target[] {
    const { to, hosts = {} } = this.#options;
    const keys = Object.keys(hosts);
    const keyOf = (toolkit: string, tool: string): string | undefined =>
      Object.hasOwn(hosts, toolkit)
        ? toolkit
        : keys.find((key) => matches(key, key.includes(".") ? `${toolkit}.${tool}` : toolkit));
    const under = (key: string | undefined, targets: Target[]): Target[] =>
      keys.length === 0
        ? targets
        : targets.flatMap((target) => part(target, (tool) => keyOf(target.toolkit.name, tool) === key));

    const rest = this.#at(to, user, withinGrants);
    const all = [
      ...under(undefined, to ? rest : this.#amongNamedTabs(rest, Object.values(hosts), user)),
      ...keys.flatMap((key) => under(key, this.#at(hosts[key], user, withinGrants))),
    ];
    const orderOf = ({ toolkit: { name, host } }: Target) => `${name} ${host.id}`;
    return (user || this.#ctx ? all : this.#markOthers(all))
      .filter(({ toolkit }) => toolkit.name !== PERSON_TOOLKIT)
      .sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1));
  }

  /** A model that works for nobody is offered every user's tabs. It chooses as this participant's own user would. */
  #markOthers(targets: Target[]): Target[] {
    if (!targets.some(({ toolkit }) => toolkit.personal)) return targets;
    const keyOf = ({ name, host }: RoomToolkit) => `${name} ${host.id}`;
    const own = new Set(this.#room.toolkits({ onBehalfOf: this.#room.self, draining: this.#draining }).map(keyOf));
    return targets.map((target) => {
      const isNamed = (target.to?.id ?? target.to?.subject) !== undefined;
      return target.toolkit.personal && !isNamed && !own.has(keyOf(target.toolkit))
        ? { ...target, isOthers: true }
        : target;
    });
  }

  #list(to: Address | undefined, user: User, withinGrants: boolean): RoomToolkit[] {
    const [ctx, draining] = [this.#ctx, this.#draining];
    const isOwn = ctx && (!user || ("id" in user && user.id === ctx.user.id));
    return isOwn
      ? ctx.toolkits({ to, withinGrants, draining })
      : this.#room.toolkits({ to, onBehalfOf: user, draining });
  }

  #at(to: Address | undefined, user: User, withinGrants: boolean): Target[] {
    const granted = this.#list(to, user, withinGrants);
    const all = withinGrants ? this.#list(to, user, false) : granted;
    const addressOf = grantedAddresses(granted, all, to);
    const targets = granted.map((kit) => targetOf(kit, addressOf(kit)));
    if (!to || !(user ?? this.#ctx)) return targets;

    const subject = this.#tabSubject(to);
    if (subject === undefined) return targets;
    if (subject === this.#subjectOf(user))
      return to.id === undefined ? targets : this.#ownTab(to, subject, targets, user);
    // Many users' tabs can have one name, so a name alone does not say whose is meant.
    if (withinGrants || (to.id ?? to.subject) === undefined) return targets;
    const others = this.#room.toolkits({ to }).filter(({ personal }) => personal);
    return [...targets, ...others.map((toolkit) => ({ toolkit, to, crossUsers: true }))];
  }

  /** A reload gives a tab a new id, so the user's only tab is addressed by their subject. */
  #ownTab(tab: Address, subject: string, targets: Target[], user: User): Target[] {
    const hosts = this.#room.toolkits({ to: { subject } }).flatMap(({ personal, host }) => (personal ? host.id : []));
    if (hosts.some((id) => id === tab.id) && hosts.some((id) => id !== tab.id)) this.#amongOthers.add(tab);
    if (this.#amongOthers.has(tab)) return targets;
    const personal = this.#list({ subject }, user, false).filter((kit) => kit.personal);
    return [
      ...targets.filter(({ toolkit }) => !toolkit.personal),
      ...personal.map((kit) => targetOf(kit, { subject })),
    ];
  }

  /** If a tab is named, keeps only the personal toolkits of its subject and of the user, each bound to its host. */
  #amongNamedTabs(targets: Target[], named: Address[], user: User): Target[] {
    // One that cannot be seen may be a tab.
    const tabs = named.filter((to) => this.#tabSubject(to) !== undefined || this.#room.toolkits({ to }).length === 0);
    if (tabs.length === 0) return targets;
    return targets.flatMap((target) => {
      const { name, personal, host } = target.toolkit;
      if (!personal || host.subject === this.#subjectOf(user)) return target;
      const tab = tabs.find((to) => this.#tabSubjects.get(to) === host.subject);
      if (!tab) return [];
      const isThere = this.#room.toolkits({ to: tab }).some((kit) => kit.name === name);
      return { ...target, to: isThere ? tab : { subject: host.subject } };
    });
  }

  #tabSubject(to: Address): string | undefined {
    if (!this.#tabSubjects.has(to)) {
      const kits = this.#room.toolkits({ to });
      const subjects = new Set(kits.flatMap(({ personal, host }) => (personal ? host.subject : [])));
      // A direct call does not see a toolkit that it may call only for the host's own user.
      const [subject] = subjects.size === 1 ? subjects : kits.length === 0 ? [to.subject] : [];
      if (subject !== undefined) this.#tabSubjects.set(to, subject);
    }
    return this.#tabSubjects.get(to);
  }

  #subjectOf(user: User): string | undefined {
    if (!user) return this.#ctx?.user.subject;
    if ("subject" in user) return user.subject;
    return user.id === this.#ctx?.user.id ? this.#ctx.user.subject : this.#room.toolkits({ to: user })[0]?.host.subject;
  }
}

function part(target: Target, keeps: (tool: string) => boolean): Target | [] {
  const { toolkit } = target;
  const tools = toolkit.tools.filter(({ name }) => keeps(name));
  if (tools.length === toolkit.tools.length) return target;
  return tools.length === 0 ? [] : { ...target, toolkit: { ...toolkit, tools } };
}
