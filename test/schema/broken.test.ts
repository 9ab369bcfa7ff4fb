import { describe, expect, test } from "vitest";
import { engines } from "./engines.js";

const cyclic = { properties: {} };
cyclic.properties.self = cyclic;
const chain = Object.fromEntries(Array.from({ length: 20_000 }, (_, i) => [i, { $ref: `#/$defs/${i + 1}` }]));

const cases = [
  [{ properties: { a: { type: "str" } } }, /at #\/properties\/a: type must be one or more of null, .*not "str"/],
  [{ type: [] }, /type must be/],
  [{ type: null }, /type must be/],
  [{ properties: { a: "string" } }, /at #\/properties\/a: a schema must be an object/],
  [{ properties: [] }, /properties must be an object/],
  [{ properties: { a: { required: true } } }, /required must be an array of property names, on the object/],
  [{ items: [{ minimum: "1" }] }, /at #\/items\/0: minimum must be a number/],
  [{ maxLength: -1 }, /maxLength must be a whole number/],
  [{ multipleOf: 0 }, /multipleOf must be a number above 0/],
  [{ enum: "a" }, /enum must be an array/],
  [{ anyOf: [] }, /anyOf must be an array of one or more schemas/],
  [{ dependentRequired: { a: "b" } }, /dependentRequired must hold arrays/],
  [{ $defs: { unused: { uniqueItems: 1 } } }, /at #\/\$defs\/unused: uniqueItems/],
  [{ pattern: "(" }, /the pattern "\(" is not a regular expression/],
  [{ pattern: "\\p{Nothing}" }, /not a regular expression/],
  [{ patternProperties: { "[": {} } }, /the pattern "\["/],
  [{ pattern: "a(?i:b)" }, /flags for one group/],
  [{ pattern: "(?<a>x)|(?P<a>y)" }, /same name/],
  [{ $async: true }, /\$async/],
  [{ $ref: 1 }, /\$ref must be a string/],
  [{ items: { $ref: "#/$defs/a" } }, /at #\/items: \$ref "#\/\$defs\/a" points at nothing/],
  [{ $ref: "#/constructor" }, /points at nothing/],
  [{ $ref: "#anchor" }, /points at nothing/],
  [{ $ref: "#/title", title: "a" }, /at #\/title: a schema must be/],
  [{ $ref: "https://example.invalid/a.json" }, /another document, and none is fetched/],
  [{ $ref: "a.json#/b" }, /another document/],
  [{ $ref: "#" }, /leads back here/],
  [{ $defs: { a: { anyOf: [{ $ref: "#/$defs/b" }] }, b: { not: { $ref: "#/$defs/a" } } } }, /leads back here/],
  [{ $ref: "a", $defs: { a: { $id: "a", $dynamicAnchor: "x", $dynamicRef: "#x" } } }, /leads back here/],
  [{ $defs: { ...chain, 20000: {} } }, /chain of over 512/],
  [cyclic, /contains itself/],
];

describe.each(engines)("in $name", ({ validator }) => {
  test.each(cases.map(([schema, message]) => ({ schema, message })))("refuses: $message", async (group) => {
    await expect(validator(group.schema)).rejects.toThrow(group.message);
  });
});
