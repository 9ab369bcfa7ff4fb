import { encodeText } from "../primitives/bytes.js";
import { isBytes, isRecord, type JsonObject } from "./content.js";
import { type Issue, ProtocolError } from "./errors.js";
import { DEFAULT_LIMITS } from "./limits.js";

/** A content that cannot be sent or received. The end of the call that met it adds the names and picks the code. */
export class ContentFault extends Error {
  readonly tooLarge: boolean;
  readonly issues: Issue[] | undefined;

  constructor(message: string, issues?: Issue[], tooLarge = false) {
    super(message);
    this.issues = issues;
    this.tooLarge = tooLarge;
  }
}

export function formatIssues(issues: Issue[]): string {
  return issues.map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message)).join("; ");
}

interface Damage {
  /** Empty where the value is nested too deeply. */
  what: string;
  /** From the value up to the root. */
  trail: [holder: object, key: string | number][];
}

/** Set by `findDamage` when JSON changes the value in a harmless way: `toJSON`, `undefined`, a class. */
let converted = false;

const damage = (what: string): Damage => ({ what, trail: [] });

function findDamage(value: unknown, levels: number): Damage | undefined {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return undefined;
  if (typeof value === "number") return Number.isFinite(value) ? undefined : damage(String(value));
  if (value === undefined) {
    converted = true;
    return undefined;
  }
  if (typeof value !== "object") return damage(`a ${typeof value}`);
  if (levels === 0) return damage("");

  const { toJSON } = value as { toJSON?: unknown };
  const isArray = Array.isArray(value);
  if (typeof toJSON === "function" || !(isArray || Object.getPrototypeOf(value) === Object.prototype)) {
    converted = true;
    if (isBytes(value)) return damage("bytes");
    if (value instanceof Date && Number.isNaN(+value)) return damage("an invalid Date");
    if (typeof toJSON === "function") return findDamage(toJSON.call(value), levels - 1);
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (kind !== "Object") return damage(`an instance of ${kind}`);
  }
  const keys = isArray ? undefined : Object.keys(value);
  const count = (keys ?? (value as unknown[])).length;
  for (let i = 0; i < count; i++) {
    const key = keys ? (keys[i] as string) : i;
    const found = findDamage((value as Record<string | number, unknown>)[key], levels - 1);
    if (!found) continue;
    found.trail.push([value, key]);
    return found;
  }
  return undefined;
}

/** Throws if JSON would silently damage `value`. Says whether `JSON.parse` would give an equal value back. */
export function checkJson(value: unknown, maxDepth: number): boolean {
  converted = false;
  const found = findDamage(value, maxDepth);
  if (!found) return !converted;

  const holders = found.trail.reverse().map(([holder]) => holder);
  const path = found.trail.map(([, key]) => key);
  const cycle = found.what ? -1 : holders.findIndex((holder, at) => holders.indexOf(holder) < at);
  if (!found.what && cycle < 0) {
    throw new ContentFault(
      `is nested deeper than maxDepth (${maxDepth}) at ${path.slice(0, 4).join(".")}…`,
      undefined,
      true,
    );
  }
  const issues = [
    { path: cycle < 0 ? path : path.slice(0, cycle), message: `JSON cannot carry ${found.what || "a cycle"}` },
  ];
  throw new ContentFault(`is invalid: ${formatIssues(issues)}`, issues);
}

export function parseJson(text: string, maxDepth: number): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new ContentFault("is not JSON");
  }
  // Each level takes two characters, and a number that reads as Infinity an exponent or over 300 digits.
  if (text.length > Math.min(300, 2 * maxDepth) || /\de/i.test(text)) checkJson(value, maxDepth);
  return value;
}

/** The most bytes in the JSON of `params`, `meta`, `attributes`, an error's `data` or a content's headers. */
export const MAX_SMALL_JSON_BYTES = 8192;

/** The JSON text of one of the small objects that travel beside contents. */
export function encodeSmallObject(value: unknown, name: string): string {
  if (!isRecord(value)) throw new ContentFault(`has ${name} that is not an object`);
  checkJson({ [name]: value }, DEFAULT_LIMITS.maxDepth);
  const text = JSON.stringify(value);
  if (text.length * 3 <= MAX_SMALL_JSON_BYTES || encodeText(text).length <= MAX_SMALL_JSON_BYTES) return text;
  throw new ContentFault(`has ${name} of over ${MAX_SMALL_JSON_BYTES} bytes`, undefined, true);
}

export function parseSmallObject(text: string): JsonObject {
  const value = text.length <= MAX_SMALL_JSON_BYTES && parseJson(text, DEFAULT_LIMITS.maxDepth);
  if (!isRecord(value)) throw new ProtocolError("A small JSON object is too long, or no object.");
  return value as JsonObject;
}
