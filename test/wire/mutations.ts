// Turns a valid run of frames into one that is nearly valid, which gets much further than noise does.
import fc from "fast-check";
import { encodeFrame, TYPES } from "../support/raw-peer.js";

const edges = (bits) =>
  fc.oneof(fc.nat(4), fc.nat(40), fc.constantFrom(16_383, 16_384, 16_385, 131_073, 2 ** 31, 2 ** bits - 1));
const odd = fc.oneof(
  fc.constantFrom(undefined, true, -1, 0, 1.5, Number.NaN, Infinity, 2 ** 53, "", "{", "[]", "null", "x".repeat(9000)),
  fc.constantFrom([], [[]], [null], [["a", 1]], {}, { toString: 1 }, { length: 1e9 }, Buffer.from("{}"), new Date(0)),
  fc.constantFrom("now", "yes", "left", "gone", "away", "__proto__", "constructor", "[".repeat(2000)),
  fc.json({ maxDepth: 2 }),
);

const change = fc.oneof(
  fc.record({ set: fc.constant("type"), to: fc.oneof(fc.constantFrom(...Object.keys(TYPES)), fc.nat(255)) }),
  fc.record({ flip: fc.nat(7) }),
  fc.record({ set: fc.constantFrom("number", "offset", "received", "limit"), to: edges(48) }),
  fc.record({ set: fc.constant("slot"), to: edges(32) }),
  { arbitrary: fc.record({ field: fc.nat(), deep: fc.nat(), to: odd }), weight: 3 },
  fc.record({ byte: fc.nat(), to: fc.nat(255) }),
  fc.record({ shorten: fc.nat() }),
  fc.record({ move: fc.nat(), keep: fc.boolean() }),
  fc.record({ drop: fc.constant(true) }),
);

export const mutations = fc.array(fc.tuple(fc.nat(), change), { minLength: 1, maxLength: 3 });

/** A copy of `value` with one field replaced, at times one that lies deeper. */
function replaced(value, { field, deep, to }) {
  const keys = Object.keys(value);
  const key = keys[field % keys.length] ?? "later";
  const inner = value[key];
  const nested = deep % 3 > 0 && (Array.isArray(inner) || inner?.constructor === Object);
  const next = nested ? replaced(inner, { field: field >> 4, deep: deep >> 2, to }) : to;
  return Array.isArray(value) ? Object.assign([...value], { [key]: next }) : { ...value, [key]: next };
}

function changed(frame, how) {
  if (how.set) return { ...frame, [how.set]: how.to };
  if ("flip" in how) return { ...frame, flags: (frame.flags ?? 0) ^ (1 << how.flip) };
  if ("field" in how) return { ...frame, envelope: replaced(frame.envelope ?? {}, how) };
  const body = encodeFrame(frame).subarray(16);
  if ("shorten" in how) return { ...frame, body: body.subarray(0, how.shorten % (body.length + 1)) };
  body[how.byte % body.length] = how.to;
  return { ...frame, body };
}

export function mutate(valid, changes) {
  const frames = [...valid];
  for (const [pick, how] of changes) {
    const at = pick % frames.length;
    if (how.drop) frames.splice(at, 1);
    else if ("move" in how) frames.splice(how.move % frames.length, 0, how.keep ? frames[at] : frames.splice(at, 1)[0]);
    else frames[at] = changed(frames[at], how);
  }
  return frames;
}

/** FUZZ_RUNS and FUZZ_SEED search further than the suite does. */
export const FUZZING = {
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: Number(process.env.FUZZ_RUNS ?? 200),
  // Less than the resume window, so that a call which only that would end counts as a hang.
  timeout: 25_000,
  endOnFailure: true,
};
export const FUZZ_TIMEOUT = 500 * FUZZING.numRuns;
