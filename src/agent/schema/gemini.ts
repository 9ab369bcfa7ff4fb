import type { Form } from "./forms.js";
import { constrained, described, Lowering, typesOf } from "./lower.js";
import { type Definitions, mapChildren, mapValues, type Node, pick, referencesIn, type SchemaObject } from "./node.js";

const TAKES = /^(format|(min|max)(Items|imum))$/;

/** The schema in the keywords that Gemini documents for JSON Schema. */
export function geminiSchema(schema: SchemaObject, size: number): SchemaObject {
  const lowering = new Lowering(schema, size, writeForm);
  const [object = {}] = writeForm({ ...schema, type: ["object"] }, lowering, 0);
  const root = lowering.finish(described(object, schema.description, object.description));
  if (!root.$defs) return root;
  const endless = endlessIn(root.$defs);
  return { ...root, $defs: mapValues(root.$defs, (node, name) => (endless.has(name) ? loosen(node, endless) : node)) };
}

function writeForm(form: Form, lowering: Lowering, depth: number): SchemaObject[] {
  const child = (node: Node) => lowering.write(node, depth + 1);
  const { patternProperties, additionalProperties: rest, prefixItems, items } = form;
  const declared = [...lowering.forms.propertiesOf(form)].filter(([, node]) => node !== false);
  const allowed = form.properties || declared.length > 0 ? Object.fromEntries(declared) : undefined;
  const others = patternProperties ? { anyOf: [...Object.values(patternProperties), rest ?? false] } : rest;
  const types = typesOf(form);
  const values = form.enum?.filter((value) => value !== null);
  const listable = values?.length && values.every((value) => typeof value === "string" || typeof value === "number");
  const named = listable ? types?.filter((type) => type !== "null") : types;
  const schema = pick(
    {
      type: named?.length === 1 ? named[0] : named,
      properties: allowed && mapValues(allowed, (node) => child(node)),
      // It refuses a required name that is not among the properties.
      required: form.required?.filter((name) => allowed && Object.hasOwn(allowed, name)),
      additionalProperties: typeof others === "object" ? child(others) : others,
      prefixItems: prefixItems?.map(child),
      items: items === undefined && !types?.includes("array") ? undefined : child(items || true),
    },
    () => true,
  );
  const limits = listable ? { ...form, enum: values } : form;
  const written = constrained(schema, limits, (keyword) => TAKES.test(keyword) || (keyword === "enum" && !!listable));
  return listable && types?.includes("null") ? [written, { type: "null" }] : [written];
}

/** The definitions from which references lead on without end. */
function endlessIn(defs: Definitions): Set<string> {
  const needs = new Map(Object.entries(defs).map(([name, node]) => [name, referencesIn(node)]));
  const users = new Map([...needs.keys()].map((name): [string, string[]] => [name, []]));
  for (const [name, names] of needs) for (const needed of names) users.get(needed)?.push(name);
  const ending = [...needs.keys()].filter((name) => needs.get(name)?.size === 0);
  for (const name of ending) {
    needs.delete(name);
    for (const user of users.get(name) ?? []) {
      if (needs.get(user)?.delete(name) && needs.get(user)?.size === 0) ending.push(user);
    }
  }
  return new Set(needs.keys());
}

/** Gemini unrolls a cycle, and takes one only in properties that are not required. */
function loosen(node: Node, endless: Set<string>): Node {
  if (typeof node === "boolean") return node;
  const schema = mapChildren(node, (child) => loosen(child, endless));
  const cyclic = new Set(
    node.required?.filter((name) => [...referencesIn(node.properties?.[name] ?? true)].some((to) => endless.has(to))),
  );
  if (cyclic.size === 0) return schema;
  const required = node.required?.filter((name) => !cyclic.has(name));
  return described({ ...schema, required }, node.description, `Also required: ${[...cyclic].join(", ")}.`);
}
