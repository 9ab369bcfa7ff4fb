import { afterEach, describe, expect, test, vi } from "vitest";
import { engines } from "./engines.js";

const tagged = (op, properties) => ({
  type: "object",
  properties: { ...properties, op: { const: op } },
  required: ["op", ...Object.keys(properties)],
});
const operations = {
  oneOf: [{ $ref: "#/$defs/get" }, tagged("list", {})],
  $defs: { get: tagged("get", { id: { type: "integer" } }) },
};

const cases = [
  [{ properties: { b: { items: { type: "string" } } } }, { b: [1] }, ["b", 0], "must be a string, not a number"],
  [{ additionalProperties: { type: "integer" } }, { 0: 1.5 }, ["0"], "must be an integer, not a fraction"],
  [{ properties: { "a/b": { required: ["c"] } } }, { "a/b": {} }, ["a/b", "c"], "is required"],
  [
    { properties: { a: {} }, additionalProperties: false },
    { b: 1 },
    ["b"],
    'is not allowed; the known properties are "a"',
  ],
  [{ unevaluatedProperties: false }, { b: 1 }, ["b"], "is not allowed"],
  [{ dependencies: { a: ["b"] } }, { a: 1 }, ["b"], 'is required when "a" is given'],
  [{ propertyNames: { pattern: "^a" } }, { b: 1 }, ["b"], "has a name that must match the pattern ^a"],
  [{ enum: ["on", 1], nullable: true }, "x", [], 'must be one of "on", 1, null'],
  [{ maxLength: 1 }, "🙂🙂", [], "must have at most 1 character, not 2"],
  [{ uniqueItems: true }, [1, 2, 1], [], "must not repeat an item, but items 0 and 2 are equal"],
  [{ anyOf: [{ const: "a" }, { const: "b" }, { type: "null" }] }, "c", [], 'must be one of "a", "b", null'],
  [{ anyOf: [{ type: "string" }, { type: "null" }] }, 1, [], "must be a string or null, not a number"],
  [
    { anyOf: [{ anyOf: [{ not: {} }, { type: "number", minimum: 1 }] }, { type: "null" }] },
    0,
    [],
    "must be at least 1",
  ],
  [operations, { op: "get", id: "1" }, ["id"], "must be an integer, not a string"],
  [operations, { op: "drop" }, ["op"], 'must be one of "get", "list"'],
  [operations, {}, ["op"], 'must be one of "get", "list"'],
  [
    { anyOf: [{ required: ["a"] }, { required: ["b"] }] },
    {},
    [],
    "must match one of the allowed forms: a is required; or b is required",
  ],
  [{ oneOf: [{}, {}] }, 1, [], "must match exactly one of the allowed forms, but matches several"],
].map(([schema, value, path, message]) => ({ schema, value, path, message }));

function freeze(value) {
  if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

afterEach(() => vi.restoreAllMocks());

describe.each(engines)("in $name", ({ validator }) => {
  test.each(cases)("$path $message", async ({ schema, value, path, message }) => {
    expect((await validator(freeze(schema)))(freeze(value))).toEqual([{ path, message }]);
  });

  test("every fault is reported, and no default is filled in", async () => {
    const check = await validator({ required: ["a"], properties: { b: { type: "string" }, c: { default: 1 } } });
    const value = { b: 1 };
    expect(check(value).map(({ path }) => path)).toEqual([["a"], ["b"]]);
    expect(value).toEqual({ b: 1 });
  });

  test("a big value gets 20 issues, and the rest of it is not read", async () => {
    const value = Array(1000).fill(1);
    const read = vi.fn();
    Object.defineProperty(value, 20, { get: read });
    expect((await validator({ items: { type: "string" } }))(value)).toHaveLength(20);
    expect(read).not.toHaveBeenCalled();
  });

  test("an issue stays short and never quotes the value", async () => {
    const names = Array.from({ length: 5000 }, (_, index) => `name${index}`);
    const check = await validator({
      properties: { a: { enum: names }, b: { format: "uuid" }, c: { pattern: "^x" } },
      additionalProperties: false,
    });
    const issues = check({ a: "hunter2", b: "hunter2", c: "hunter2", ["k".repeat(100_000)]: "hunter2" });
    expect(issues).toHaveLength(4);
    expect(issues[0].message).toMatch(/^must be one of "name0", .* and \d+ more$/);
    expect(JSON.stringify(issues)).not.toContain("hunter2");
    expect(JSON.stringify(issues).length).toBeLessThan(1000);
  });

  test("uniqueItems copes with 100,000 objects", async () => {
    const check = await validator({ uniqueItems: true });
    const items = Array.from({ length: 100_000 }, (_, id) => ({ id, tag: "a" }));
    expect(check(items)).toBeUndefined();
    expect(check([...items, { tag: "a", id: 7 }])[0].message).toContain("items 7 and 100000");
  });

  test("a recursive union whose tag comes last is not exponential", async () => {
    const check = await validator({
      oneOf: [...["a", "b", "c"].map((op) => tagged(op, { next: { $ref: "#" } })), { type: "null" }],
    });
    const nest = (end) => Array.from({ length: 100 }).reduce((next) => ({ next, op: "c" }), end);
    expect(check(nest(null))).toBeUndefined();
    expect(check(nest(1))[0].path).toHaveLength(100);
  });

  test("a value too deep for the stack is an issue and no exception", async () => {
    const deep = Array.from({ length: 200_000 }).reduce((inner) => [inner], []);
    expect((await validator({ items: { $ref: "#" } }))(deep)[0].message).toMatch(/^could not be checked/);
  });

  test("nothing is printed for vendor keywords and unknown formats", async () => {
    const spies = ["log", "info", "warn", "error"].map((method) => vi.spyOn(console, method));
    const check = await validator({ "x-order": 1, discriminator: { propertyName: "a" }, tests: [0], format: "uint16" });
    expect(check("anything")).toBeUndefined();
    for (const spy of spies) expect(spy).not.toHaveBeenCalled();
  });
});
