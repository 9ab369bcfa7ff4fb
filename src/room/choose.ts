// Which host a call goes to. `offersFor` narrows the catalog to the hosts that come first for that call, and `choose` takes
// one of them, waits, or fails.
import { ToolError } from "../../protocol/values/errors.js";
import { splitName } from "../../protocol/values/names.js";
import { notFound } from "../../protocol/values/near-names.js";
import { DRAINING, FOR_ITS_USER, PERSONAL, UNLOADED } from "../../protocol/wire/messages.js";
import { AWAY, type Candidate, type Found, LOADING } from "../call/directory.js";
import type { Address } from "../toolkit/call-options.js";
import type { RoomToolkit } from "../toolkit/room.js";
import type { Catalog, Offer } from "./catalog.js";

/** What decides a call's host, beside the toolkit's name. */
export interface Choice {
  readonly to?: Address;
  /** On whose behalf the call is made. */
  readonly user?: { readonly id?: string; readonly subject?: string };
  /** Other subjects' personal toolkits are out of its reach. */
  readonly private?: boolean;
  /** The caller's id, if its own toolkits still serve it while they drain. */
  readonly self?: string;
}

const NAMED_IN_ERROR = 10;

// Of the hosts of one name, only those of the lowest rank count.
const FIRST_TAB = 0;
const FIRST_TAB_LEAVING = 1;
const OWN_TAB = 2;
const OWN_TAB_LEAVING = 3;
const OWN_DRAINING = 4;
const ORDINARY = 5;
/** Only the host knows whether it still takes the call. It answers `unavailable` otherwise. */
export const OTHERS_DRAINING = 6;
const NEVER = 7;

function rankOf(catalog: Catalog, { peer, name, pool, flags }: Offer, choice: Choice): number {
  const { to, user, self } = choice;
  const { id, subject } = peer.participant;
  const own = subject === user?.subject;
  const wider = (other: Offer) => other.name === name && other.flags & FOR_ITS_USER;
  if (flags & FOR_ITS_USER ? !own : own && peer.offers.some(wider)) return NEVER;
  const { tab } = peer.entry;
  const first = id === user?.id || tab?.includes(user?.id as string);
  // Only a browser tab's next page says whose place it takes, so only that is worth waiting for.
  const leaving = first && tab ? FIRST_TAB_LEAVING : OWN_TAB_LEAVING;
  // The next page will have another id.
  if (flags & UNLOADED) return own && to?.id === undefined ? leaving : NEVER;
  if (flags & PERSONAL && own) return flags & DRAINING && id !== self ? leaving : first ? FIRST_TAB : OWN_TAB;
  if (flags & PERSONAL && choice.private) return NEVER;
  if (!(flags & DRAINING)) return ORDINARY;
  // Another member of its pool does as well, and is not about to stop.
  const replaced = pool && catalog.offers(name).some((other) => other.pool && !other.flags && other.peer.slot);
  return id === self && !replaced ? OWN_DRAINING : OTHERS_DRAINING;
}

function addressed(catalog: Catalog, toolkit: string | undefined, to: Address | undefined): Offer[] {
  if (!to) return catalog.offers(toolkit).filter(({ listed }) => listed);
  if (to.id !== undefined)
    return catalog.peers.get(to.id)?.offers.filter(({ name }) => name === (toolkit ?? name)) ?? [];
  return catalog.offers(toolkit).filter(
    ({
      peer: {
        participant: { name, subject },
      },
    }) => (to.name ?? name) === name && (to.subject ?? subject) === subject,
  );
}

/** The offers that such a call could go to, of no higher rank than `worst`. */
export function offersFor(catalog: Catalog, toolkit: string | undefined, choice: Choice, worst = ORDINARY): Offer[] {
  // Among many users nearly all are other people's tabs, for which nothing should be allocated.
  const ranked = addressed(catalog, toolkit, choice.to)
    .filter((offer) => rankOf(catalog, offer, choice) <= worst)
    .map((offer) => [offer, rankOf(catalog, offer, choice)] as const);
  const best = new Map<string, number>();
  for (const [{ name }, rank] of ranked) best.set(name, Math.min(rank, best.get(name) ?? worst));
  const offers = ranked.flatMap(([offer, rank]) => (rank === best.get(offer.name) ? offer : []));

  // An away host with the subject and name of another was most likely restarted, and will not be back. That does not
  // hold among one user's tabs, where a call must not go to the wrong one.
  const amongTabs = choice.user ?? choice.to?.subject;
  const keyOf = ({ name, peer: { participant } }: Offer): string =>
    JSON.stringify([name, participant.subject, participant.name]);
  const seen = new Set(offers.every(isPresent) ? [] : offers.filter(isPresent).map(keyOf));
  return offers.filter((offer) => {
    if (isPresent(offer) || (amongTabs && (offer.flags & ~FOR_ITS_USER) === PERSONAL)) return true;
    return !seen.has(keyOf(offer)) && seen.add(keyOf(offer));
  });
}

export function isPresent({ peer, flags }: Offer): boolean {
  return peer.slot !== 0 && !(flags & UNLOADED);
}

export function listToolkits(offers: Offer[]): RoomToolkit[] {
  return offers.flatMap((offer) => {
    const { described, earlier, peer, pool, flags } = offer;
    const toolkit = described.loaded?.toolkit ?? earlier;
    const personal = (flags & PERSONAL) !== 0;
    // What a page has withdrawn belongs to a view that it has left.
    if (flags & DRAINING && peer.entry.tab) return [];
    return toolkit ? { ...toolkit, host: peer.participant, pool, personal, away: !isPresent(offer) } : [];
  });
}

/** The hosts that may take a call: none if it should wait. The error is made only when it is wanted. */
export function choose(catalog: Catalog, name: string, choice: Choice, narrow = (offers: Offer[]) => offers): Found {
  const [toolkit] = splitName(String(name));
  // A user who is named by id alone may have a tab among them. Finding no host makes the caller look up its subject.
  const unsure =
    choice.private && !choice.user?.subject && catalog.offers(toolkit).some(({ flags }) => flags & PERSONAL);
  const offers = unsure ? [] : offersFor(catalog, toolkit, choice, OTHERS_DRAINING);
  if (offers.length > 1 && !offers.every(({ pool, flags }) => pool || flags & (DRAINING | UNLOADED))) {
    const hosts = offers
      .slice(0, NAMED_IN_ERROR)
      .map(({ peer }) => `${JSON.stringify(peer.participant.name ?? "")} (id ${peer.participant.id})`);
    return () =>
      new ToolError(
        "ambiguous",
        `${offers.length} participants host ${toolkit}: ${hosts.join(", ")}. Choose one with "to".`,
      );
  }
  const candidates: Candidate[] = [];
  let waiting: Found | undefined;
  for (const offer of narrow(offers)) {
    const { peer, described } = offer;
    const tool = described.loaded?.tools.get(name);
    if (tool && isPresent(offer)) candidates.push({ id: peer.participant.id, slot: peer.slot, tool });
    else if (tool || !described.loaded) waiting = isPresent(offer) ? LOADING : AWAY;
  }
  if (candidates.length > 0) return candidates;
  return (
    waiting ??
    (() => {
      const known = new Set(
        (offers.length > 0 ? offers : offersFor(catalog, undefined, choice)).map(({ described }) => described.loaded),
      );
      const names = [...known].flatMap((loaded) => [...(loaded?.tools.keys() ?? [])]);
      return notFound(name, names, choice.to ? " at that participant" : "");
    })
  );
}
