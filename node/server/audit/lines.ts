// The audit file's format.
import { hostname } from "node:os";
import { callIdOf, type Identity } from "../../../protocol/messages.js";
import type { Route } from "../../../src/switch/route.js";

const VERSION = 1;

/** What JSON leaves as it is, though a terminal obeys it or a reader takes it for the end of a line. */
const UNSAFE = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;
const PLAIN = /^[\w.-]*$/;

function json(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, (unsafe) => `\\u${unsafe.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const quoted = (text: string): string => (PLAIN.test(text) ? `"${text}"` : json(text));

const NODE = json(`${hostname()}:${process.pid}`);

let head = "";
let headAt = 0;

function headOf(now: number): string {
  if (now !== headAt) head = `{"v":${VERSION},"time":"${new Date(now).toISOString()}","node":${NODE},"type":`;
  headAt = now;
  return head;
}

/** An identity is replaced and never changed. */
const parties = new WeakMap<Identity, string>();

function party(identity: Identity): string {
  let text = parties.get(identity);
  if (text === undefined) {
    text = json({ id: identity.id, name: identity.name, subject: identity.subject });
    parties.set(identity, text);
  }
  return text;
}

/** A line for anything but a call. */
export function lineOf(type: string, fields: object): string {
  return `${headOf(Date.now())}"${type}",${json(fields).slice(1)}\n`;
}

/** Put together by hand, which takes a fraction of the time of making an object and serialising it. */
export function callLine(route: Route, outcome: string, reason: string | undefined): string {
  const { pair, onBehalfOf } = route;
  const { member } = pair.caller;
  const now = Date.now();
  return (
    `${headOf(now)}"call","room":${quoted(pair.room.name)},"name":${quoted(route.name)},` +
    `"outcome":${quoted(outcome)},"duration":${Math.max(0, now - route.openedAt)},` +
    `"caller":${party(member.principal.identity)},"host":${party(pair.host.member.principal.identity)},` +
    (onBehalfOf ? `"onBehalfOf":${party(onBehalfOf.identity)},` : "") +
    (reason === undefined ? "" : `"refused":true,"reason":${json(reason)},`) +
    (route.repeat ? '"resumed":true,' : "") +
    `"callId":"${callIdOf(member.id, route.number)}",` +
    `"inputBytes":${route.input.position ?? 0},"outputBytes":${route.output.position ?? 0}}\n`
  );
}
