import { digest } from "../../protocol/digest.js";
import { ToolError } from "../../protocol/errors.js";
import { splitName } from "../../protocol/names.js";
import { notFound } from "../../protocol/near-names.js";
import type { Participant } from "../../protocol/participant.js";
import type { Candidate, Found } from "../call/caller.js";
import type { Address } from "../call/options.js";
import type { ToolkitDescription } from "../toolkit/description.js";
import type { Catalog, Offer } from "./catalog.js";

/** A toolkit that someone in the room hosts. */
export interface RoomToolkit extends ToolkitDescription {
  readonly host: Participant;
  /** Its hosts are interchangeable. */
  readonly pool: boolean;
  /** Its host cannot be reached just now. A call waits for it. */
  readonly away: boolean;
}

const NAMED_IN_ERROR = 10;

/** The offers that a call with this `to` could go to. */
export function offersFor(catalog: Catalog, toolkit: string | undefined, to: Address | undefined): Offer[] {
  if (to?.id !== undefined)
    return catalog.peers.get(to.id)?.offers.filter(({ name }) => name === (toolkit ?? name)) ?? [];
  const offers = catalog
    .offers(toolkit)
    .filter((offer) => (to ? offer.peer.participant.name === to.name : offer.listed));
  if (offers.every(({ peer }) => peer.slot !== 0)) return offers;
  // An away host with the subject and name of another was most likely restarted, and will not be back.
  const keyOf = ({ name, peer }: Offer): string =>
    JSON.stringify([name, peer.participant.subject, peer.participant.name]);
  const seen = new Set(offers.filter(({ peer }) => peer.slot !== 0).map(keyOf));
  return offers.filter((offer) => offer.peer.slot !== 0 || (!seen.has(keyOf(offer)) && seen.add(keyOf(offer))));
}

export function listToolkits(offers: Offer[]): RoomToolkit[] {
  return offers.flatMap(({ described, earlier, peer, pool }) => {
    const toolkit = described.toolkit ?? earlier;
    return toolkit ? { ...toolkit, host: peer.participant, pool, away: peer.slot === 0 } : [];
  });
}

/** Every caller ranks a pool alike, so a key's calls meet at one member. They wait for it while it is away. */
function ownerOf(key: string, name: string, offers: Offer[]): Offer[] {
  const rank = ({ peer }: Offer): number => digest(`${peer.participant.id}${key}`);
  const able = offers.filter(({ described }) => described.tools?.has(name) !== false);
  return able.length > 1 ? [able.reduce((best, offer) => (rank(offer) > rank(best) ? offer : best))] : able;
}

/** The hosts that may take a call: none if it should wait. The error is made only when it is wanted. */
export function choose(catalog: Catalog, name: string, to: Address | undefined, key?: string): Found {
  const [toolkit] = splitName(String(name));
  const offers = offersFor(catalog, toolkit, to);
  if (offers.length > 1 && !offers.every(({ pool }) => pool)) {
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
  let hope = false;
  for (const { peer, described } of key === undefined ? offers : ownerOf(key, name, offers)) {
    const tool = described.tools?.get(name);
    if (tool && peer.slot !== 0) candidates.push({ id: peer.participant.id, slot: peer.slot, tool });
    else hope ||= tool !== undefined || !described.tools;
  }
  if (hope || candidates.length > 0) return candidates;
  return () => {
    const known = new Set(
      (offers.length > 0 ? offers : offersFor(catalog, undefined, to)).map(({ described }) => described.tools),
    );
    return notFound(
      name,
      [...known].flatMap((tools) => [...(tools?.keys() ?? [])]),
      to ? " at that participant" : "",
    );
  };
}
