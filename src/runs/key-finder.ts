// Finds a key in the store. In a pool a key is the whole pool's. Anywhere else it belongs to its address and to the host
// that this led to: it is stored under the `to` that it was first given, or under none, and notes that host. A request
// looks under every address of its own host, and gets the key that has the same address or is at the same host.
import { ToolError } from "../../protocol/values/errors.js";
import { hostingRight } from "../../protocol/values/grants.js";
import { splitName } from "../../protocol/values/names.js";
import type { Target } from "../../protocol/wire/keeper-messages.js";
import type { CallParty } from "../../protocol/wire/messages.js";
import { partyOf, subjectOf } from "../switch/identity/principal.js";
import type { Member } from "../switch/member.js";
import type { ParticipantSession } from "../switch/session.js";
import type { Locks } from "./locks.js";
import type { HostIndex } from "./placement.js";
import type { RoomContext } from "./room-context.js";
import type { StoredKey, StoredRun } from "./store.js";

/** How often a request looks again for a holder that is away. */
const LOOK_AGAIN = 100;

export interface KeyName {
  readonly name: string;
  readonly key: string;
  readonly caller: string;
  readonly onBehalfOf?: string;
}

export interface KeyAddress {
  readonly to?: Target;
  /** Tells apart what is otherwise the same. */
  readonly part?: string;
}

export interface KeyQuery extends KeyName, KeyAddress {
  /** The host that the request goes to, if it is in the room. */
  readonly host: Member | undefined;
  /** Undefined while nobody hosts the toolkit. */
  readonly pool: boolean | undefined;
}

export interface TakenKey {
  readonly key: StoredKey;
  /** What it is stored under. */
  readonly under: KeyAddress;
  /** The run that has it, while that is kept. */
  readonly run: StoredRun | undefined;
  /** Its host, or the one that its run is waiting for. */
  readonly at: CallParty | undefined;
}

/** Where a key that is free is to be stored. */
export type FreeKey = Pick<StoredKey, "hash" | "address">;

/** One user's page must not be able to take another's keys. So what it claims is stored apart, under its subject. */
export function partFor(host: Member, { name, caller, onBehalfOf }: KeyName): string | undefined {
  const subject = subjectOf(host);
  const right = hostingRight(host.principal.grants, splitName(name)[0], subject);
  return right === "personal" && subject !== (onBehalfOf ?? caller) ? subject : undefined;
}

/** All that a key of that host can be stored under. */
function addressesOf(host: Member, key: KeyName): KeyAddress[] {
  const { id, name, subject } = host.principal.identity;
  const targets: (Target | undefined)[] = [undefined, { subject }];
  if (name !== undefined && name !== subject) targets.push({ name }, { name, subject });
  const part = partFor(host, key);
  const addresses: KeyAddress[] = targets.flatMap((to) => (part === undefined ? { to } : [{ to }, { to, part }]));
  // It may have a namesake, or have been named by its id while it was absent. An id alone is hashed as a subject is.
  if (subject !== id) addresses.push({ to: { name, subject }, part: id }, { to: { subject: id } });
  return addresses;
}

export class KeyFinder {
  readonly #context: RoomContext;
  readonly #locks: Locks;
  readonly #hosts: HostIndex;

  constructor(context: RoomContext, locks: Locks, hosts: HostIndex) {
    this.#context = context;
    this.#locks = locks;
    this.#hosts = hosts;
  }

  /** An id stands for its host's subject and name, which outlast a restart. */
  hashOf({ name, key, caller, onBehalfOf }: KeyName, { to, part }: KeyAddress): string {
    const { shared, room } = this.#context;
    const host = (to?.id !== undefined && room()?.members.get(to.id)?.principal.identity) || to;
    const names = [...new Set([host?.subject, host?.name])].filter((each) => each !== undefined);
    const address = host && (names.length > 0 ? names : [host.id]);
    return shared.hash(JSON.stringify([caller, onBehalfOf, name, key, address, part]));
  }

  /** The store has no call's key, so nobody who reads it can test a guess at the input against this. */
  printOf({ key, print }: { key?: string; print?: string }): string | undefined {
    return print && this.#context.shared.hash(JSON.stringify([key, print]));
  }

  /** Runs `action` with what the store has under that hash, while nothing else changes it. */
  locked<T>(hash: string, action: (stored: StoredKey | undefined) => Promise<T>): Promise<T> {
    return this.#locks.run(`key ${hash}`, async () => action(await this.#read(hash)));
  }

  /** Gives the key that is the request's. If there is none, it has `take` store one, and no request that would find it runs meanwhile. */
  findOrTake<T>(
    session: ParticipantSession,
    query: KeyQuery,
    take: (free: FreeKey) => Promise<T>,
  ): Promise<{ found: TakenKey } | { made: T }> {
    const { to, part, pool } = query;
    const host = pool ? undefined : query.host;
    const own = this.hashOf(query, query);
    const ofPool = to ? this.hashOf(query, { part }) : own;
    // Two hosts that are both present may have one name, as a user's tabs do. The second one's key has its id.
    const byId = to?.id !== undefined && !pool ? { to, part: to.id } : undefined;
    const ownById = byId ? this.hashOf(query, byId) : own;
    const addresses = this.#byHash(query, [
      { to, part },
      ...(to ? [{ part }] : []),
      byId,
      ...(host ? addressesOf(host, query) : []),
    ]);

    const hasAddress = ({ key: { hash, address } }: TakenKey): boolean =>
      hash === own || address === own || (hash === ofPool && (pool ?? address === undefined));
    const find = async (keys: TakenKey[]): Promise<TakenKey | undefined> => {
      if (!byId) return keys.find(hasAddress) ?? keys.find((key) => this.#isAt(key, host, query));
      const atId = keys.find(({ at, under }) => at?.id === to?.id || under === byId);
      if (atId) return atId;
      for (const key of keys.filter((each) => hasAddress(each) || this.#isAt(each, host, query))) {
        // A namesake that is away has been replaced only if it does not come back.
        if (key.key.holder !== undefined) await this.holderOf(session, key.key, query.name);
        if (!this.#isServing(key.at, query)) return key;
      }
      return undefined;
    };
    const freeAmong = (keys: TakenKey[]): FreeKey => {
      const isFree = (hash: string): boolean => !keys.some(({ key }) => key.hash === hash);
      if (pool || !to) return { hash: ofPool };
      // Its host may turn out to be in a pool, whose other members would not look under its address.
      if (pool === undefined && isFree(ofPool)) return { hash: ofPool, address: own };
      return { hash: isFree(own) ? own : ownById };
    };

    // Machines that are no pool do not wait for each other.
    const locks = [own, host ? this.hashOf(query, { to: { id: host.id } }) : pool === false ? own : ofPool];
    return this.#lockAll(locks, async () => {
      const keys = await this.#readAll(addresses);
      const found = await find(keys);
      return found ? { found } : { made: await take(freeAmong(keys)) };
    });
  }

  /**
   * A run that was accepted while its host was absent could not look under that host's other addresses. This does so when
   * the host is there, and gives the key that goes before the run's own, if any.
   */
  async keyBefore(run: StoredRun, host: Member): Promise<TakenKey | undefined> {
    const { name, key = "", owner, onBehalfOf, keyHash, order } = run;
    const keyName = { name, key, caller: owner, onBehalfOf: onBehalfOf?.subject };
    const comesLater = (other: StoredRun | undefined) =>
      other?.placement.hostWasAbsent && other.attempts === 0 && other.order > order;
    const keys = await this.#readAll(this.#byHash(keyName, addressesOf(host, keyName)));
    return keys.find((each) => each.key.hash !== keyHash && this.#isAt(each, host, keyName) && !comesLater(each.run));
  }

  /**
   * The host that has a call's outcome, or undefined if that host has gone. It waits for one that is away, and for one
   * that may be on its way back to a server that has restarted.
   */
  async holderOf(session: ParticipantSession, { holder = "" }: StoredKey, name: string): Promise<Member | undefined> {
    const { clock } = this.#context.shared;
    for (;;) {
      const member = this.#context.room()?.members.get(holder);
      if (member?.state === "present") return member.toolkits.has(splitName(name)[0]) ? member : undefined;
      const mayReturn = member ? member.state !== "left" : clock.now() < session.member.recoversUntil;
      if (session.state === "closed") throw new ToolError("unavailable", "The connection has ended.");
      if (!mayReturn) return undefined;
      await new Promise<void>((resolve) => clock.after(LOOK_AGAIN, resolve));
    }
  }

  /** Whether the key is at that host, or at a namesake. Only namesakes that both serve are two hosts, and not one replaced. */
  #isAt({ at }: TakenKey, host: Member | undefined, key: KeyName): boolean {
    if (!at || !host) return false;
    const { id, name, subject } = host.principal.identity;
    if (at.subject !== subject || at.name !== name) return false;
    return at.id === id || !this.#isServing(at, key) || !this.#isServing(host, key);
  }

  #isServing(host: { readonly id: string } | undefined, { name }: KeyName): boolean {
    const member = host && this.#context.room()?.members.get(host.id);
    return member?.state === "present" && member.toolkits.get(splitName(name)[0])?.state === "hosted";
  }

  /** Always in the same order, so that no two requests wait for each other. */
  #lockAll<T>(hashes: string[], action: () => Promise<T>): Promise<T> {
    const [first, second] = hashes.sort();
    return this.#locks.run(`key ${first}`, first === second ? action : () => this.#locks.run(`key ${second}`, action));
  }

  #byHash(name: KeyName, addresses: (KeyAddress | undefined)[]): Map<string, KeyAddress> {
    const byHash = new Map<string, KeyAddress>();
    for (const address of addresses) {
      const hash = address && this.hashOf(name, address);
      if (hash && !byHash.has(hash)) byHash.set(hash, address);
    }
    return byHash;
  }

  /** The keys that are taken, in the order of their addresses. */
  async #readAll(addresses: Map<string, KeyAddress>): Promise<TakenKey[]> {
    const { store, name, shared } = this.#context;
    const stored = await store.keys(name, [...addresses.keys()]);
    const taken = [...addresses].flatMap(([hash, under]) => {
      const key = stored.find((each) => each.hash === hash);
      return key && key.expiresAt > shared.clock.wall() ? this.describe(key, under) : [];
    });
    return Promise.all(taken);
  }

  /** The run's lock is not taken, since `start` holds that of its own run. */
  async describe(key: StoredKey, under: KeyAddress): Promise<TakenKey> {
    const { store, name, room } = this.#context;
    const stored = key.run === undefined ? undefined : await store.run(name, key.run);
    // Another run may have taken the id of one that has expired.
    const run = stored?.keyHash === key.hash ? stored : undefined;
    const member = run?.queue !== undefined ? this.#hosts.hostOf(run) : room()?.members.get(key.holder ?? "");
    return { key, under, run, at: member ? partyOf(member.principal) : (run?.attempt?.host ?? key.host) };
  }

  async #read(hash: string): Promise<StoredKey | undefined> {
    const { store, name, shared } = this.#context;
    const stored = await store.key(name, hash);
    return stored && stored.expiresAt > shared.clock.wall() ? stored : undefined;
  }
}
