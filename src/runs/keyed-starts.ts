// Finds the run that belongs to a key. A free key gets a new run, and a key that has a run gives that one. If a call has
// the key, its outcome is at its host: a run then goes there to fetch it, and is found again under a key of its own.
import { ToolError } from "../../protocol/values/errors.js";
import { splitName } from "../../protocol/values/names.js";
import type { KeeperRequests, StartRequest } from "../../protocol/wire/keeper-messages.js";
import type { ParticipantSession } from "../switch/session.js";
import { probesOf } from "../switch/takeover.js";
import type { FreeKey, KeyFinder, KeyQuery, TakenKey } from "./key-finder.js";
import type { HostIndex } from "./placement.js";
import type { RoomContext } from "./room-context.js";
import { copyOf } from "./run-copy.js";
import type { StoredKey, StoredRun } from "./store.js";

/** How long a run that only repeats a call's outcome waits for the host that has it. */
const REPEAT_TIMEOUT = 600_000;

type Reply = KeeperRequests["start"][1];
type Accept = (run: StoredRun) => Promise<Reply>;

const otherInput = (name: string): ToolError =>
  new ToolError("invalid_input", `${name} was called with this key before, and with other input.`);
const lost = (name: string): ToolError =>
  new ToolError("lost", `${name} was started under this key, but its outcome is no longer kept.`, { started: "maybe" });

export class KeyedStarts {
  readonly #context: RoomContext;
  readonly #finder: KeyFinder;
  readonly #hosts: HostIndex;

  constructor(context: RoomContext, finder: KeyFinder, hosts: HostIndex) {
    this.#context = context;
    this.#finder = finder;
    this.#hosts = hosts;
  }

  /** `accept` stores the run, if a new one is needed. */
  async start(session: ParticipantSession, request: StartRequest, draft: StoredRun, accept: Accept): Promise<Reply> {
    const { key = "", print, printOfText } = request;
    const { name, owner: caller, onBehalfOf, placement } = draft;
    // One host may be about to take over from another.
    const probes = probesOf(this.#hosts.hostsFor(draft));
    if (probes && !this.#isPool(draft)) await probes;
    const [host, pool] = [this.#hosts.hostOf(draft), this.#isPool(draft)];
    const query: KeyQuery = { name, key, caller, onBehalfOf: onBehalfOf?.subject, to: placement.to, host, pool };
    const runUnder = ({ hash, address }: FreeKey): StoredRun =>
      Object.assign(copyOf(draft), { keyHash: hash, keyAddress: address, print });

    const result = await this.#finder.findOrTake(session, query, async (free) => {
      if (pool) return accept(runUnder(free));
      // A host has come or gone while the store was read, so it looks again.
      if (this.#hosts.hostOf(draft) !== host) return undefined;
      return accept(host ? runUnder(free) : { ...runUnder(free), placement: { ...placement, hostWasAbsent: true } });
    });
    if ("made" in result) return result.made ?? this.start(session, request, draft, accept);
    const { key: claim, under } = result.found;
    if (claim.holder === undefined) return this.#runOf(result.found, request);
    if (claim.print !== undefined && !printOfText && claim.print !== this.#finder.printOf(request))
      throw otherInput(name);
    const ofRepeat = { to: under.to, part: `repeat ${claim.nonce}` };
    const hash = this.#finder.hashOf(query, ofRepeat);
    return this.#finder.locked(hash, async (repeat) =>
      repeat
        ? this.#runOf(await this.#finder.describe(repeat, ofRepeat), request)
        : accept(await this.#repeating(session, claim, runUnder({ hash }))),
    );
  }

  #runOf({ run }: TakenKey, { name, print }: StartRequest): Reply {
    if (!run || run.expiresAt <= this.#context.shared.clock.wall()) throw lost(name);
    if (run.print !== print) throw otherInput(name);
    return { id: run.id };
  }

  /** If the host that it names is absent, the toolkit's other hosts tell. Undefined if there are none. */
  #isPool(run: StoredRun): boolean | undefined {
    const [toolkit] = splitName(run.name);
    const named = this.#hosts.hostsFor(run);
    const hosts = named.length > 0 ? named : [...this.#hosts.sharedHostsOf(toolkit)];
    return hosts.length > 0 ? hosts.every(({ toolkits }) => toolkits.get(toolkit)?.pool) : undefined;
  }

  /** Makes `run` one that fetches the outcome of the call with that claim. */
  async #repeating(session: ParticipantSession, claim: StoredKey, run: StoredRun): Promise<StoredRun> {
    const holder = await this.#finder.holderOf(session, claim, run.name);
    if (!holder) throw lost(run.name);
    const placement = { ...run.placement, to: { id: holder.id } };
    return { ...run, placement, repeatsCall: true, startTimeout: Math.min(run.startTimeout, REPEAT_TIMEOUT) };
  }
}
