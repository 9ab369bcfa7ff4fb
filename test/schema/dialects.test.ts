import { describe, expect, test } from "vitest";
import { engines, misjudged, NONE } from "./engines.js";

const DRAFT4 = "http://json-schema.org/draft-04/schema#";
const DRAFT7 = "http://json-schema.org/draft-07/schema#";
const DRAFT2019 = "https://json-schema.org/draft/2019-09/schema";
const besideRef = { $ref: "#/definitions/n", definitions: { n: { type: "number" } }, maximum: 1 };
const point = { $id: "Point", type: "object", properties: { x: { type: "number" } } };
const tree = (anchor, ref) => ({ $id: "tree", ...anchor, properties: { children: { items: ref } } });
const closedTree = { valid: [{ children: [{ children: [] }] }], invalid: [{ children: [{ other: 1 }] }] };

const cases = {
  "draft 7 ignores what is beside a $ref": { schema: { $schema: DRAFT7, ...besideRef }, valid: [2], invalid: ["a"] },
  "2019-09 applies what is beside a $ref": { schema: { $schema: DRAFT2019, ...besideRef }, valid: [1], invalid: [2] },
  "no dialect applies what is beside a $ref": { schema: besideRef, valid: [1], invalid: [2] },
  "an unknown dialect reads as 2020-12": { schema: { $schema: "urn:ours", ...besideRef }, invalid: [2] },
  "draft 4 names schemas with id": {
    schema: { $schema: DRAFT4, items: { $ref: "#n" }, definitions: { a: { id: "#n", type: "number" } } },
    valid: [[1]],
    invalid: [["a"]],
  },
  "a keyword counts under another draft's label": {
    schema: { $schema: DRAFT4, prefixItems: [{ const: 1 }], items: false },
    valid: [[1]],
    invalid: [[2], [1, 1]],
  },
  "TypeBox repeats an $id and refers to it bare": {
    schema: { properties: { a: point, b: point, c: { $ref: "Point" } } },
    valid: [{ a: { x: 1 }, c: { x: 1 } }],
    invalid: [{ b: { x: "1" } }, { c: { x: "1" } }],
  },
  "a pointer under an $id looks there first, then at the root": {
    schema: {
      $ref: "inner",
      $defs: {
        a: { type: "string" },
        b: { minimum: 5 },
        inner: {
          $id: "inner",
          allOf: [{ $ref: "#/$defs/a" }, { $ref: "#/$defs/b" }],
          $defs: { a: { type: "number" } },
        },
      },
    },
    valid: [5],
    invalid: ["a", 4],
  },
  "a pointer's names are escaped, encoded or raw": {
    schema: {
      allOf: [{ $ref: "#/$defs/a~1b" }, { $ref: "#/$defs/Box%3CT%3E" }, { $ref: "#/$defs/100% [é]" }],
      $defs: { "a/b": { type: "integer" }, "Box<T>": { minimum: 1 }, "100% [é]": { maximum: 1 } },
    },
    valid: [1],
    invalid: [0, 2, "a"],
  },
  "$dynamicRef takes the outermost anchor": {
    schema: {
      $dynamicAnchor: "node",
      $ref: "tree",
      unevaluatedProperties: false,
      $defs: { tree: tree({ $dynamicAnchor: "node" }, { $dynamicRef: "#node" }) },
    },
    ...closedTree,
  },
  "$recursiveRef takes the outermost anchor": {
    schema: {
      $schema: DRAFT2019,
      $recursiveAnchor: true,
      $ref: "tree",
      unevaluatedProperties: false,
      $defs: { tree: tree({ $recursiveAnchor: true }, { $recursiveRef: "#" }) },
    },
    ...closedTree,
  },
  "a failed member evaluates nothing": {
    schema: {
      anyOf: [{ properties: { a: {}, k: { const: 1 } } }, { properties: { k: { const: 2 } } }],
      unevaluatedProperties: false,
    },
    valid: [{ a: 1, k: 1 }, { k: 2 }],
    invalid: [{ a: 1, k: 2 }],
  },
  "contains evaluates items in 2020-12": {
    schema: { contains: { const: 1 }, maxContains: 2, unevaluatedItems: { type: "string" } },
    valid: [[1, "a", 1]],
    invalid: [[1, 2], ["a"], [1, 1, 1]],
  },
  "contains evaluates no item in 2019-09": {
    schema: { $schema: DRAFT2019, contains: { const: 1 }, unevaluatedItems: false },
    invalid: [[1]],
  },
  "nullable counts beside a $ref in any draft": {
    schema: { $schema: DRAFT7, ...besideRef, nullable: true },
    valid: [null, 2],
    invalid: ["a"],
  },
  "Swagger's x-nullable": { schema: { type: "string", "x-nullable": true }, valid: [null], invalid: [1] },
  "harmless faults are forgiven": {
    schema: {
      type: ["object", "object"],
      title: 5,
      required: null,
      allOf: [],
      properties: { a: { enum: [1, 1], required: false, exclusiveMinimum: true }, b: undefined },
    },
    valid: [{ a: 1, b: 1 }],
    invalid: [{ a: 2 }],
  },
  "an empty enum allows nothing": { schema: { enum: [] }, invalid: [null, 0] },
  "objects are equal in any order and with any keys": {
    schema: { items: { enum: [{ a: 1, b: 2 }, { toString: 1 }, { constructor: {} }] }, uniqueItems: true },
    valid: [[{ b: 2, a: 1 }, { toString: 1 }, { constructor: {} }]],
    invalid: [[{ valueOf: 1 }], [{ constructor: {} }, { constructor: {} }]],
  },
  "__proto__ is a property like any other": {
    schema: JSON.parse('{"properties":{"__proto__":{"type":"number"}},"required":["__proto__"]}'),
    valid: [JSON.parse('{"__proto__":1}')],
    invalid: [{}, JSON.parse('{"__proto__":"a"}')],
  },
  "multipleOf divides in decimal": {
    schema: { prefixItems: [{ multipleOf: 0.1 }, { multipleOf: 1e-9 }, { multipleOf: 10 }] },
    valid: [[0.3, 4.35e-7, 1e23], [1e300]],
    invalid: [[0.1 + 0.2], [0, 1e-10], [0, 0, 15]],
  },
};

const patterns = [
  [`^(?P<q>['"]).*(?P=q)$`, ["'a'"], [`'a"`]],
  [String.raw`\Aab\Z`, ["ab"], ["AabZ", "ab\n"]],
  [String.raw`(?im)^ab\z`, ["x\nAB"], ["ab\nx"]],
  ["^a{,2}(?#few)$", ["", "aa"], ["aaa"]],
  ["^[[:alpha:]_-]+$", ["a_-Z"], ["1", ":]"]],
  [String.raw`^[\p{L}\_\-]+\:\pN$`, ["Ż_-:1"], ["p{L}:1"]],
  [String.raw`^\p{Han}\x{41}$`, ["你A"], ["aA"]],
  ["^{[^]]+}$", ["{ab}"], ["{a]}"]],
  [String.raw`^\\A\-$`, ["\\A-"], ["-"]],
  [String.raw`^\101$`, ["A"], ["1"]],
];

describe.each(engines)("in $name", ({ validator }) => {
  test.each(Object.entries(cases))("%s", async (_, group) => {
    expect(await misjudged(validator, group)).toEqual(NONE);
  });

  test.each(patterns)("the pattern %s", async (pattern, valid, invalid) => {
    expect(await misjudged(validator, { schema: { pattern }, valid, invalid })).toEqual(NONE);
    const keyed = (names) => names.map((name) => ({ [name]: 1 }));
    const schema = { patternProperties: { [pattern]: true }, additionalProperties: false };
    expect(await misjudged(validator, { schema, valid: keyed(valid), invalid: keyed(invalid) })).toEqual(NONE);
  });
});
