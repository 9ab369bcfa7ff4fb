// Whether a call may go to its host: grants, limits, and the operator's own hook.
import type { Open } from "../../protocol/call-frames.js";
import { readEnvelope, stringField } from "../../protocol/envelope.js";
import { ProtocolError } from "../../protocol/errors.js";
import { type Frame, ON_BEHALF } from "../../protocol/frames.js";
import { mayCall, NO_GRANTS } from "../../protocol/grants.js";
import { formatBytes, MiB } from "../../protocol/limits.js";
import { MAX_NAME_LENGTH } from "../../protocol/messages.js";
import { splitName, TOOL_NAME, TOOLKIT_NAME } from "../../protocol/names.js";
import type { Outcome } from "../../protocol/outcome.js";
import { participantOf } from "../../protocol/participant.js";
import type { Principal } from "./member.js";
import type { Route } from "./route.js";
import type { Session } from "./session.js";

const AUTHORIZE_TIMEOUT = 10_000;

const denied = (message: string): Outcome => ({ code: "denied", message });
const overloaded = (message: string, retryAfter?: number): Outcome => ({ code: "overloaded", message, retryAfter });

export function checkGrants({ name, pair: { caller } }: Route): Outcome | undefined {
  if (caller.lastAllowed === name) return undefined;
  const [toolkit, tool] = splitName(name);
  if (!TOOLKIT_NAME.test(toolkit) || !TOOL_NAME.test(tool)) throw new ProtocolError("A call names no toolkit.tool.");
  if (!mayCall(caller.member.principal.grants, name)) return denied(`Your token's call grant does not cover ${name}.`);
  caller.lastAllowed = name;
  return undefined;
}

/** A repeat is no new work, so only the caps on routes apply to it. */
export function checkLimits({ name, repeat, pair }: Route): Outcome | undefined {
  const { caller, host, room } = pair;
  const { limits, callRate, bytes } = room.shared;
  if (caller.openCalls >= limits.maxOpenCalls || pair.admitting >= limits.maxOpenCalls) {
    return overloaded(`You have maxOpenCalls (${limits.maxOpenCalls}) open at the server.`);
  }
  if (repeat) {
    return pair.resumed || ++pair.repeats > limits.maxOpenCalls ? overloaded("It was repeated too late.") : undefined;
  }
  // One caller gets half of a host's queue, so that the others are not refused for its flood.
  if (host.queuedBytes >= limits.maxQueuedBytes || pair.toHost.bytes >= limits.maxQueuedBytes / 2) {
    return overloaded(`The host of ${name} is too far behind: maxQueuedBytes (${formatBytes(limits.maxQueuedBytes)}).`);
  }
  if (bytes >= limits.maxServerBytes && pair.toHost.bytes >= Math.min(MiB, limits.maxServerBytes / 1024)) {
    return overloaded(`The server is at maxServerBytes (${formatBytes(limits.maxServerBytes)}).`);
  }
  const wait = callRate.enabled ? callRate.take(`${room.name}\n${caller.member.principal.identity.subject}`) : 0;
  return wait > 0 ? overloaded(`You are over maxCallsPerSecond (${limits.maxCallsPerSecond}).`, wait) : undefined;
}

/** Sets `route.onBehalfOf`. The refusal says `again` where the right may be about to return, as a served call resumes. */
export function checkBehalf(route: Route, frame: Frame, open: Open): Outcome | undefined {
  if (!(frame.flags & ON_BEHALF)) return undefined;
  const envelope = readEnvelope(frame.bytes, open.envelopeStart, open.dataStart);
  const [id, subject, name] = ["forId", "forSubject", "forName"].map((field) =>
    stringField(envelope, field, 2 * MAX_NAME_LENGTH),
  );
  const { caller, room } = route.pair;
  const { actFor } = caller.member.principal.grants;
  let principal = id === undefined ? undefined : servedBy(caller, id);
  if (!principal && actFor) {
    const standIn = `subject:${subject}`;
    principal =
      subject !== undefined && (id ?? standIn) === standIn
        ? { identity: { id: standIn, subject, name, attributes: "{}" }, grants: NO_GRANTS }
        : room.members.get(id ?? "")?.principal;
  }
  if (!principal) {
    const reason = actFor
      ? "names nobody in the room"
      : "needs the actFor grant, or a call now being served for that participant";
    return { ...denied(`${route.name} was refused: onBehalfOf ${reason}.`), again: actFor ? "participant" : "call" };
  }
  route.onBehalfOf = principal;
  if (envelope.within !== true || mayCall(principal.grants, route.name)) return undefined;
  return denied(`The participant on whose behalf you call may not call ${route.name}.`);
}

function servedBy(host: Session, id: string): Principal | undefined {
  const member = host.room.members.get(id);
  const direct = member === host.member || (member?.session && host.callers?.get(member.session.slot)?.serving);
  return direct ? member?.principal : host.servesFor?.get(id)?.principal;
}

/** Asks the operator's hook. Anything but a timely `true` refuses. */
export function authorize(route: Route): Outcome | undefined | Promise<Outcome | undefined> {
  const { caller, host, room } = route.pair;
  const { authorize: hook, clock, onError } = room.shared;
  if (!hook) return undefined;
  const decide = (verdict: unknown): Outcome | undefined => {
    if (verdict === true) return undefined;
    return denied(typeof verdict === "string" ? verdict.slice(0, 2000) : `The server's policy refused ${route.name}.`);
  };
  const fail = (error: unknown): Outcome => {
    onError(`The authorize hook failed for ${route.name}.`, error);
    return { code: "unavailable", message: `The server's policy could not decide on ${route.name}.` };
  };
  const [toolkit, tool] = splitName(route.name);
  try {
    const verdict = hook({
      room: room.name,
      toolkit,
      tool,
      caller: participantOf(caller.member.principal.identity),
      host: participantOf(host.member.principal.identity),
      onBehalfOf: route.onBehalfOf && participantOf(route.onBehalfOf.identity),
      repeat: route.repeat,
    });
    if (typeof verdict !== "object") return decide(verdict);
    return new Promise((resolve) => {
      const cancel = clock.after(AUTHORIZE_TIMEOUT, () => resolve(fail(new Error("No answer within 10 s."))));
      Promise.resolve(verdict).then(decide, fail).then(resolve).finally(cancel);
    });
  } catch (error) {
    return fail(error);
  }
}
