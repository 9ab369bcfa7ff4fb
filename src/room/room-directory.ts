// Answers a caller's questions about the room from the catalog: which hosts may take a call, and whether one that is
// missing is likely to come. The latest choice for each tool is remembered until the catalog changes.

import type { Link } from "../../protocol/flow/link.js";
import { MAX_NAME_LENGTH } from "../../protocol/values/names.js";
import type { Participant } from "../../protocol/values/participant.js";
import { MISSED } from "../../protocol/wire/frames.js";
import { KEEPER, type Welcome } from "../../protocol/wire/messages.js";
import type { Directory, Found } from "../call/directory.js";
import type { OutgoingCall } from "../call/outgoing-call.js";
import { keyOf } from "../toolkit/address.js";
import type { CallOptions } from "../toolkit/call-options.js";
import type { Catalog } from "./catalog.js";
import { type Choice, choose, offersFor } from "./choose.js";
import type { ownerOf } from "./key-owner.js";
import type { ServerRequests } from "./server-requests.js";

type User = NonNullable<Choice["user"]>;

/** What the directory needs of its participant. */
export interface DirectoryOwner {
  readonly catalog: Catalog;
  readonly requests: ServerRequests;
  readonly self: Participant;
  readonly welcome: Welcome;
  readonly leaving: boolean;
  readonly host: { serves(id: string): boolean } | undefined;
  link(): Link | undefined;
  awaitSlot(call: OutgoingCall): void;
}

export class RoomDirectory implements Directory<OutgoingCall> {
  /** The server has restarted, and peers from before may still come back. */
  recovering = false;
  /** Comes with the room's lazy parts, as all calls with a key do. */
  ownerOf: typeof ownerOf | undefined;
  readonly #owner: DirectoryOwner;
  /** The latest choice for each tool, and the user for whom it was made. */
  readonly #choices = new Map<string, User & { found: Found }>();
  #choicesVersion = 0;

  constructor(owner: DirectoryOwner) {
    this.#owner = owner;
  }

  awaitSlot(call: OutgoingCall): void {
    this.#owner.awaitSlot(call);
  }

  ownId(): string {
    return this.#owner.self.id;
  }

  link(): Link | undefined {
    return this.#owner.link();
  }

  /** What decides the host of a call with these options. Only a call's own `to` `crosses` to another user's toolkit. */
  choiceOf({ to, onBehalfOf }: CallOptions, crosses = false): Choice {
    const { id, subject = this.#owner.catalog.peers.get(id ?? "")?.participant.subject } = (onBehalfOf ?? {}) as User;
    const user = onBehalfOf && { id, subject };
    const self = user || this.#owner.leaving ? this.ownId() : undefined;
    return { to, user, self, private: user && !crosses && !this.#owner.welcome.keyless };
  }

  find(name: string, options: CallOptions): Found {
    const { to, key, onBehalfOf } = options;
    const { catalog } = this.#owner;
    if (to && this.recovering && offersFor(catalog, undefined, { to }).length === 0) {
      // An unlisted host is not known before its first call, and a restarted server cannot say that it is away.
      catalog.watch(keyOf(to));
      return [];
    }
    if (to || key !== undefined) {
      const narrow = key === undefined ? undefined : this.ownerOf?.bind(undefined, key, name);
      return choose(catalog, name, this.choiceOf(options, !!to && options.crossUsers !== false), narrow);
    }
    if (this.#choicesVersion !== catalog.toolkitsVersion) this.#choices.clear();
    this.#choicesVersion = catalog.toolkitsVersion;
    const { id, subject } = (onBehalfOf ?? {}) as User;
    let chosen = this.#choices.get(name);
    if (!chosen || chosen.id !== id || chosen.subject !== subject) {
      chosen = { id, subject, found: choose(catalog, name, this.choiceOf(options)) };
      // A name that nobody has is not kept, so calls cannot grow the cache without end.
      if (typeof chosen.found !== "function") this.#choices.set(name, chosen);
    }
    return chosen.found;
  }

  refresh({ to, onBehalfOf }: CallOptions, then: () => void): void {
    const { id, subject } = (onBehalfOf ?? {}) as User;
    if (to) this.#owner.catalog.watch(keyOf(to));
    // Which personal toolkits are that participant's own depends on its subject.
    if (id && !subject) this.#owner.catalog.watch(keyOf({ id }));
    this.#owner.requests.sync(then);
  }

  detached(id: string, slot: number): void {
    this.#owner.catalog.detached(id, slot);
    this.#owner.catalog.watch(keyOf({ id }));
  }

  /** A tool that the grant does not cover is in no catalog, so the server's audit would never hear of the try. */
  missed(name: string, code: string, waited?: number, address?: CallOptions["to"], start?: boolean): void {
    // A server of the first release would record the end of a wait as `not_found`.
    if (waited !== undefined && !this.#owner.welcome.features.includes(KEEPER)) return;
    // A whole participant is an address too, with its claims.
    const to = address && { id: address.id, name: (address as Participant).name, subject: address.subject };
    this.#owner.requests.send(MISSED, { name: String(name).slice(0, MAX_NAME_LENGTH), code, waited, to, start });
  }

  expects(id: string, reason: unknown): boolean {
    return (reason === "participant" && this.recovering) || this.#owner.host?.serves(id) === true;
  }
}
