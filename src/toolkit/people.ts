// A call that waits for a person: its approval, and the questions that its tool asks.
import { isBranded, type JsonObject, type JsonValue } from "../../protocol/content.js";
import { messageOf, ToolError } from "../../protocol/errors.js";
import { PERSON_TOOLKIT } from "../../protocol/grants.js";
import { type CallParty, callIdOf } from "../../protocol/messages.js";
import { onAbort } from "../abort.js";
import { resolveSchema } from "../schema/resolve.js";
import type { CompiledTool } from "./compile.js";
import type { Context, Question } from "./context.js";
import { Gate } from "./gate.js";
import type { IncomingCall } from "./incoming-call.js";
import type { Approval, ApprovalRequest, PersonRequest, QuestionReply, QuestionRequest } from "./person.js";

const partyOf = ({ id, name, subject }: CallParty): CallParty => ({ id, name, subject });

function requestOf({ name, guest: { participant }, number, onBehalfOf }: IncomingCall): PersonRequest {
  const callId = callIdOf(participant.id, number);
  return { name, callId, caller: partyOf(participant), onBehalfOf: onBehalfOf && partyOf(onBehalfOf) };
}

function show(input: unknown, tool: CompiledTool): Pick<ApprovalRequest, "input" | "inputType"> {
  if (tool.input.spec.stream) return { inputType: "stream" };
  if (input === undefined) return { inputType: "empty" };
  if (!isBranded(input)) return { inputType: typeof input === "string" ? "text" : "json", input: input as JsonValue };
  const { type, data, ...label } = input as { type: "binary" | "file" | "link"; data?: Uint8Array };
  return { inputType: type, input: data ? { ...label, size: data.length } : label };
}

/** A Standard Schema may make values that JSON cannot carry. Those that have a faithful form in it get that. */
function asJson(value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) return [...value].map(asJson);
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, asJson(field)]));
}

/** Throws `denied` unless the call needs no approval, or gets it. */
export async function approve(call: IncomingCall, tool: CompiledTool, input: unknown, ctx: Context): Promise<void> {
  const { approval } = tool.definition;
  // A function that forgets to return must not let the call through.
  if (!approval || (typeof approval === "function" && (await approval(input as never, ctx as never)) === false)) return;
  const { title, description, destructive } = tool.description;
  const request = { ...requestOf(call), title, description, destructive, ...show(input, tool), params: call.params };
  const decide = call.service?.options.approve ?? (call.host.venue.keyless?.() && tool.definition.approveWithoutTokens);
  const verdict = await waitForPerson(call, async () =>
    decide
      ? decide(request, ctx)
      : firstAnswer(call, "approve", asJson(request) as PersonRequest, Infinity, (reply) => reply),
  );
  const { approved, reason } = (typeof verdict === "boolean" ? { approved: verdict } : (verdict ?? {})) as Approval;
  if (approved === true) return;
  throw new ToolError("denied", `${call.name} was not approved${typeof reason === "string" ? `: ${reason}` : "."}`);
}

export async function ask(call: IncomingCall, question: string | Question): Promise<unknown> {
  const given = typeof question === "string" ? { message: question } : question;
  const { message, schema = { type: "string" }, url, timeout = Infinity, signal } = given as Question;
  const gate = new Gate({ types: ["json"], stream: false }, resolveSchema(schema, "input"), "full");
  await gate.prepare(call.host.surroundings.validator);
  const request: QuestionRequest = { ...requestOf(call), message, schema: gate.spec.schema as JsonObject, url };
  const read = async (reply: unknown): Promise<{ value: unknown } | undefined> => {
    const { answer } = reply as QuestionReply;
    return answer === undefined ? undefined : { value: await gate.pass({ type: "json", value: answer }) };
  };
  const answered = await waitForPerson(call, () => firstAnswer(call, "ask", request, timeout, read, signal));
  if (!answered) throw new ToolError("denied", `The person declined the question of ${call.name}.`);
  return answered.value;
}

async function waitForPerson<T>(call: IncomingCall, answer: () => Promise<T>): Promise<T> {
  call.signal.throwIfAborted();
  call.waitsForPerson(true);
  try {
    return await answer();
  } finally {
    call.waitsForPerson(false);
  }
}

/** Asks the person whom the call is for, or else all who may approve. The others are cancelled at the first answer. */
async function firstAnswer<T>(
  call: IncomingCall,
  tool: "approve" | "ask",
  request: PersonRequest,
  timeout: number,
  read: (reply: unknown) => T,
  signal?: AbortSignal,
): Promise<Awaited<T>> {
  signal?.throwIfAborted();
  const { room, refresh } = call.host.venue;
  const denied = (why: string): ToolError => new ToolError("denied", `${call.name} needs a person, and ${why}`);
  const nobody = "nobody can be asked: no participant hosts the person toolkit.";
  if (!room) throw denied(nobody);
  const { subject } = call.onBehalfOf ?? call.guest.participant;
  const people = () =>
    room.toolkits().filter((kit) => kit.name === PERSON_TOOLKIT && kit.tools.some(({ name }) => name === tool));
  const done = new AbortController();
  const undo = [() => done.abort()];
  try {
    return await new Promise<T>((resolve, reject) => {
      const asked = new Set<string>();
      let open = 0;
      let own = false;
      let failure: string | undefined;
      const fail = (error: ToolError): void => {
        if (error.code !== "not_found") failure = `got no answer: ${messageOf(error)}`;
        if (--open > 0 || done.signal.aborted) return;
        // Those who passed count as absent, so the others are next.
        own &&= failure !== undefined;
        askNewcomers();
        if (open === 0) reject(denied(failure ?? nobody));
      };
      const askNewcomers = (): void => {
        for (const { host } of people()) {
          if (asked.has(host.id) || (own && host.subject !== subject)) continue;
          asked.add(host.id);
          open++;
          room
            .call(`${PERSON_TOOLKIT}.${tool}`, request, { to: host, signal: done.signal, idleTimeout: Infinity })
            .then(read)
            .then(resolve, fail);
        }
      };
      const late = new ToolError("timeout", `No person answered ${call.name} within ${timeout} ms.`);
      if (timeout < Infinity) undo.push(call.host.surroundings.clock.after(timeout, () => reject(late)));
      undo.push(onAbort(call.signal, () => reject(call.signal.reason)));
      if (signal) undo.push(onAbort(signal, () => reject(signal.reason)));
      refresh().then(() => {
        if (done.signal.aborted) return;
        own = people().some(({ host }) => host.subject === subject);
        undo.push(room.on("toolkits", askNewcomers));
        askNewcomers();
        if (open === 0) reject(denied(nobody));
      }, reject);
    });
  } finally {
    for (const each of undo) each();
  }
}
