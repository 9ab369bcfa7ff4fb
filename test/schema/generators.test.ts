import { readFileSync } from "node:fs";
import { toJsonSchema } from "@valibot/to-json-schema";
import { scope, type } from "arktype";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { resolveSchema } from "../../src/schema/resolve.js";
import { engines, misjudged, NONE } from "./engines.js";

const cases = JSON.parse(readFileSync(new URL("../cases/schemas.json", import.meta.url), "utf8"));

const zodNode = z.object({ name: z.string(), next: z.lazy(() => zodNode).optional() }).meta({ id: "Node" });
const zodOrder = z.strictObject({
  id: z.uuid(),
  email: z.email(),
  amount: z.number().positive().multipleOf(0.01),
  at: z.tuple([z.number(), z.string()]),
  note: z.string().nullable(),
  kind: z.enum(["a", "b"]),
  node: zodNode,
});
const valibotNode = v.object({ name: v.string(), next: v.optional(v.lazy(() => valibotNode)) });
const valibotOrder = v.strictObject({
  id: v.pipe(v.string(), v.uuid()),
  email: v.pipe(v.string(), v.email()),
  amount: v.pipe(v.number(), v.minValue(0.01), v.multipleOf(0.01)),
  at: v.strictTuple([v.number(), v.string()]),
  note: v.nullable(v.string()),
  kind: v.picklist(["a", "b"]),
  node: valibotNode,
});
const arkOrder = type({
  "+": "reject",
  id: "string.uuid",
  email: "string.email",
  amount: "number >= 0.01",
  at: ["number", "string"],
  note: "string | null",
  kind: "'a' | 'b'",
  node: scope({ node: { name: "string", "next?": "node" } }).export().node,
});

const generated = [
  ...["draft-04", "draft-07", "draft-2020-12", "openapi-3.0"].map((target) => ({
    name: `zod for ${target}`,
    schema: z.toJSONSchema(zodOrder, { target }),
  })),
  ...["draft-07", "draft-2020-12", "openapi-3.0"].map((target) => ({
    name: `valibot for ${target}`,
    schema: toJsonSchema(valibotOrder, { target }),
  })),
  ...["draft-07", "draft-2020-12"].map((target) => ({
    name: `arktype for ${target}`,
    schema: arkOrder.toJsonSchema({ target }),
  })),
];

const order = {
  id: "3f2b8c1e-5a47-4d09-9c3e-7b1a2d4e6f80",
  email: "ann@example.com",
  amount: 19.99,
  at: [1, "a"],
  note: null,
  kind: "a",
  node: { name: "a", next: { name: "b" } },
};
const faults = [
  { id: "1" },
  { email: "ann" },
  { amount: 0 },
  { at: [1] },
  { at: [1, "a", 2] },
  { note: 1 },
  { kind: "c" },
  { node: { name: "a", next: { name: "b", next: {} } } },
  { _id: 1 },
];

describe.each(engines)("in $name", ({ validator }) => {
  test.each(cases)("$name", async (group) => {
    expect(await misjudged(validator, { ...group, schema: resolveSchema(group.schema, "input").json })).toEqual(NONE);
  });

  test.each(generated)("the real output of $name", async ({ schema }) => {
    const valid = [order, { ...order, note: "x" }];
    const invalid = faults.map((fault) => ({ ...order, ...fault }));
    expect(await misjudged(validator, { schema: resolveSchema(schema, "input").json, valid, invalid })).toEqual(NONE);
  });
});
