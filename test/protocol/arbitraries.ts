import fc from "fast-check";

export const SEEDED = { seed: 20_261_225, numRuns: 300 };

const key = fc.string({ unit: "grapheme" }).filter((name) => name !== "__proto__");
const text = fc.oneof(
  fc.string({ unit: "binary" }),
  // Around the sizes at which MessagePack changes form.
  fc.constantFrom(31, 32, 255, 256, 65_535, 65_536).map((size) => "x".repeat(size)),
);
const number = fc.oneof(
  fc.integer({ min: -200, max: 70_000 }),
  fc.maxSafeInteger(),
  fc.integer(),
  fc.double().filter((value) => !Object.is(value, -0)),
);

const map = (values) => fc.dictionary(key, values, { maxKeys: 18, size: "small", noNullPrototype: true });

/** Plain maps without nil fields, three levels deep. */
export function envelopes(...moreLeaves) {
  const leaf = fc.oneof(text, number, fc.boolean(), ...moreLeaves);
  const nest = (inner) => fc.oneof(leaf, fc.array(fc.option(inner), { maxLength: 18 }), map(inner));
  return map(nest(nest(leaf)));
}

/** Bytes that show where in a run they belong. */
export function pattern(from, size) {
  const bytes = Buffer.alloc(size);
  for (let i = 0; i < size; i++) bytes[i] = (from + i) % 251;
  return bytes;
}

/** A clock that stands still, and runs what is due when it is told to. */
export function manualClock() {
  let due = [];
  const later = (action) => void due.push(action);
  return {
    time: 0,
    now() {
      return this.time;
    },
    defer: later,
    next: later,
    tick() {
      const actions = due;
      due = [];
      for (const action of actions) action();
    },
  };
}
