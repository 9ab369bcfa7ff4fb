// One host's keys. The first execution with a key claims it, and later calls with that key join it while it runs. After
// that they get its outcome, from memory or from the user's store, until that expires. A key that is new here may be
// taken at another host, so the server's keeper is asked before the tool starts.
import { digest } from "../../protocol/primitives/digest.js";
import { amend, messageOf, ToolError } from "../../protocol/values/errors.js";
import { formatBytes, type Limits } from "../../protocol/values/limits.js";
import { type ClaimReply, MOVED } from "../../protocol/wire/keeper-messages.js";
import { type Content, type Encoded, encodeContent } from "../../protocol/wire/records.js";
import { InputFingerprint, sortedJson } from "../call/input-print.js";
import { randomId } from "../call/random-id.js";
import { roomScope } from "../toolkit/room-scope.js";
import { Execution } from "./execution.js";
import { KeptOutcomes } from "./kept-outcomes.js";
import { type Answer, type Kept, readKept, STORE_PREFIX, writeKept } from "./stored-keys.js";

export const DEFAULT_KEY_TTL = 600_000;

/** What tells one input from another under a key. The order of an object's fields does not. */
function fingerprint({ type, value }: Content, params: unknown, limits: Limits): string {
  const plain = type === "json" || type === "empty";
  const { label, data } = plain ? { label: "", data: "" } : (encodeContent(value, limits) as Encoded);
  return `${digest(sortedJson([plain && (value ?? {}), params ?? {}, label]))}.${digest(data)}`;
}

/** The same in the form that a `start` gives the keeper. The other form is in users' stores, and cannot change. */
function printForKeeper({ type, value }: Content, params: unknown, limits: Limits): string {
  const print = new InputFingerprint(params);
  return String(type === "json" ? print.addJson(value) : print.add(encodeContent(value, limits) as Encoded));
}

export interface Fingerprints {
  readonly input: string;
  readonly forKeeper: string | undefined;
}

/** Take them before validation, which may change the value. */
export function fingerprints({ call, context }: Execution, content: Content, params: unknown): Fingerprints {
  const { limits } = context.resources;
  const forKeeper = call.run || !context.keeper ? undefined : printForKeeper(content, params, limits);
  return { input: fingerprint(content, params, limits), forKeeper };
}

/** The subject whose key it is. Without a key on the server, all who have no name share the empty one. */
function ownerOf({ call: { caller }, context }: Execution): string {
  return caller.usesKeeper && caller.participant.name === undefined && context.keyless()
    ? ""
    : caller.participant.subject;
}

function idOf(execution: Execution): string {
  const { call, name, key, context } = execution;
  return JSON.stringify([...roomScope(context.room), ownerOf(execution), call.onBehalfOf?.subject, name, key]);
}

/** Asks the keeper whether the key is free. `settle` tells it that the call has ended, and whether its tool had started. */
function claimAtKeeper(
  execution: Execution,
  ttl: number,
  print: string | undefined,
  after: Promise<unknown> | undefined,
) {
  const {
    context: { keeper },
    call,
    name,
    key = "",
    to,
    toolkit,
  } = execution;
  if (!keeper || keeper.state === "plain") return undefined;
  const nonce = randomId();
  const request = {
    name,
    key,
    nonce,
    ttl,
    print,
    earlier: !call.caller.usesKeeper,
    caller: ownerOf(execution),
    onBehalfOf: call.onBehalfOf?.subject,
    to,
    pool: toolkit?.options.pool,
  };
  const claim = (): Promise<ClaimReply> => keeper.request("claim", request, { patient: true });
  const reply = after ? after.then(claim) : claim();
  let taken: string | undefined;
  const hashOf = (claimed: ClaimReply) => (claimed.verdict === "yours" ? claimed.hash : undefined);
  // After an error that leaves it in doubt, the key may be this call's all the same.
  const hashInDoubt = (error: ToolError) =>
    error.started === "maybe"
      ? ((error.data as { hash?: string } | undefined)?.hash ?? keeper.requestWithRetry("claim", request).then(hashOf))
      : undefined;
  reply.then(
    (claimed) => {
      taken = hashOf(claimed);
    },
    () => {},
  );
  const settle = async (started: boolean): Promise<void> => {
    // A page that is unloading has only this tick in which to free the key.
    const hash = taken ?? (await reply.then(hashOf, hashInDoubt));
    if (hash !== undefined) await keeper.requestWithRetry("settle", { hash, nonce, ttl: started ? ttl : undefined });
  };
  return { reply, settle };
}

/** The tool may reuse the buffer of its result. */
function withOwnBytes(answer: Answer): Answer {
  if (!answer.content) return answer;
  const { kind, label, data } = answer.content;
  return { content: { kind, label, data: typeof data === "string" ? data : new Uint8Array(data) } };
}

async function withStore<T>(execution: Execution, action: () => T): Promise<Awaited<T>> {
  try {
    return await action();
  } catch (error) {
    execution.warn(`The key store of ${execution.name} failed: ${messageOf(error)}`);
    throw new ToolError("unavailable", `${execution.name} was not started: its host cannot use its key store.`);
  }
}

export class KeyTable {
  readonly #running = new Map<string, Execution>();
  /** Keys that are being given back, their tool not having started. A new claim waits for that, or would find them taken. */
  readonly #freeing = new Map<string, Promise<unknown>>();
  readonly #kept = new KeptOutcomes();

  /** It would join another execution or repeat an outcome, and so needs no `concurrency` slot. */
  knows(execution: Execution): boolean {
    return this.#find(execution, idOf(execution)) !== undefined;
  }

  /** The keeper has made sure that a run's key is its own. So here it matters only if an outcome may be kept under it. */
  concerns(execution: Execution): boolean {
    const { key, call, repeatOnly, toolkit } = execution;
    if (key === undefined) return false;
    return !call.run || repeatOnly || !!toolkit?.options.keys?.store || (this.#kept.size > 0 && this.knows(execution));
  }

  /** Makes `execution` the one of its key. If the key is taken, the execution ends, and its call gets that key's outcome. */
  async claim(execution: Execution, { input, forKeeper }: Fingerprints): Promise<void> {
    const id = idOf(execution);
    const { name, toolkit, call, repeatOnly } = execution;
    const { maxHeldCalls } = execution.context.resources.limits;
    const known = this.#find(execution, id);
    // The keeper has made sure that a run's key is its own. A call that is here with the same one will be sent to the run.
    if (known && !(call.run && !repeatOnly && known instanceof Execution)) return this.#share(execution, input, known);
    if (repeatOnly && !call.run) return this.#repeatOrSendBack(execution, id, input);
    if (call.run) return this.#repeatStored(execution, id, input, repeatOnly ? "always" : "entry");
    if (!execution.hasSlot || this.#running.size >= maxHeldCalls) {
      const limit = execution.hasSlot ? `maxHeldCalls (${maxHeldCalls})` : "its concurrency";
      return execution.fail(new ToolError("overloaded", `The host of ${name} is at ${limit}.`));
    }

    const { store, ttl = DEFAULT_KEY_TTL } = toolkit?.options.keys ?? {};
    const save = (answer?: Answer) =>
      withStore(execution, () => store?.set(STORE_PREFIX + id, writeKept({ input, answer }), ttl));
    let atKeeper: ReturnType<typeof claimAtKeeper>;
    execution.claim = {
      input,
      // If this process dies in mid-run, the next one finds the key taken and does not run it again.
      starting: () => save(),
      ended: (answer) => {
        const started =
          execution.state === "running" || (!execution.repeatOnly && (answer.outcome?.started ?? "yes") !== "no");
        this.#running.delete(id);
        if (started) this.#kept.keep(id, { input, answer: withOwnBytes(answer) }, ttl, execution.context.resources);
        const settled = Promise.allSettled([started && save(answer), atKeeper?.settle(started)]);
        if (!started && atKeeper) this.#noteFreeing(id, settled);
        return settled;
      },
    };
    this.#running.set(id, execution);
    toolkit?.holdDetached(execution);
    // An outcome in the user's store spares the keeper's wait for a holder that has died.
    if (store) await this.#repeatStored(execution, id, input, "outcome");
    if (execution.ended) return;
    atKeeper = claimAtKeeper(execution, ttl, forKeeper, this.#freeing.get(id));
    // A caller of an earlier release needs no store, and cannot follow `moved`. Its key is claimed for newer callers to find.
    const { usesKeeper } = call.caller;
    const reply = await atKeeper?.reply.catch((error: ToolError) =>
      usesKeeper ? execution.fail(amend(error, { started: "no", data: undefined })) : undefined,
    );
    const elsewhere = reply?.verdict === "host" || reply?.verdict === "run";
    if (elsewhere && usesKeeper) {
      const data = reply.verdict === "host" ? { host: reply.id } : undefined;
      execution.fail(new ToolError(MOVED, `The key of ${name} is taken elsewhere.`, { data }));
    } else if (!execution.ended) {
      const taken = usesKeeper ? reply?.verdict === "lost" : elsewhere;
      await this.#repeatStored(execution, id, input, taken ? "always" : "entry");
    }
  }

  /** Ends the execution with the outcome in the user's store, or else as lost: `always`, or only if that has an `entry` or an `outcome`. */
  async #repeatStored(
    execution: Execution,
    id: string,
    input: string,
    when: "always" | "entry" | "outcome",
  ): Promise<void> {
    const store = execution.toolkit?.options.keys?.store;
    try {
      const stored = store && (await withStore(execution, async () => readKept(await store.get(STORE_PREFIX + id))));
      if (when !== "always" && !(when === "entry" ? stored : stored?.answer)) return;
      execution.repeatOnly = true;
      this.#share(execution, input, stored ?? { input, answer: undefined });
    } catch (error) {
      execution.fail(error as ToolError);
    }
  }

  /** The call that had the key here may have ended before its tool started. Its caller then asks the keeper anew. */
  async #repeatOrSendBack(execution: Execution, id: string, input: string): Promise<void> {
    await this.#freeing.get(id);
    await this.#repeatStored(execution, id, input, "entry");
    execution.fail(new ToolError(MOVED, `The key of ${execution.name} is not known here.`));
  }

  #noteFreeing(id: string, settled: Promise<unknown>): void {
    this.#freeing.set(id, settled);
    void settled.then(() => this.#freeing.get(id) === settled && this.#freeing.delete(id));
  }

  #find({ context }: Execution, id: string): Execution | Kept | undefined {
    return this.#running.get(id) ?? this.#kept.get(id, context.resources);
  }

  #share(execution: Execution, input: string, known: Execution | Kept): void {
    const { name } = execution;
    const running = known instanceof Execution;
    if ((running ? known.claim : known)?.input !== input) {
      execution.fail(new ToolError("invalid_input", `${name} was called with this key before, and with other input.`));
      return;
    }
    // To its readers the run is that call from here on, and has started.
    void execution.call.run?.begin();
    if (running) execution.mergeInto(known);
    else if (known.answer) execution.repeat(known.answer);
    else {
      const limit = formatBytes(execution.context.resources.limits.maxKeptBytes);
      const message = `${name} was started under this key, but its outcome is not kept: its host has gone, or it did not fit in maxKeys or maxKeptBytes (${limit}).`;
      execution.repeat({ outcome: { code: "lost", message, started: "maybe" } });
    }
  }
}
