import type { JsonValue } from "../../index.js";
import { formatJson, messageOf } from "../format.js";
import { initialValue } from "./initial.js";
import { parseJson } from "./parse.js";
import { shapeOf } from "./shape.js";

/** A JSON value while it is being entered, in a form or as text. */
export type Entry =
  { readonly mode: "form"; readonly value: JsonValue | undefined } | { readonly mode: "json"; readonly text: string };

export function newEntry(schema: unknown): Entry {
  const shape = shapeOf(schema, schema);
  return shape.kind === "any" ? { mode: "json", text: "{}" } : { mode: "form", value: initialValue(shape, schema) };
}

/** The entry's values. For a stream, its text may hold one a line. Throws if it is not JSON. */
export function valuesOf(entry: Entry, stream = false): JsonValue[] {
  if (entry.mode === "form") return entry.value === undefined ? [] : [entry.value];
  const lines = entry.text.split("\n").filter((line) => line.trim() !== "");
  try {
    return lines.length === 0 ? [] : [parseJson(entry.text)];
  } catch (error) {
    if (!stream) throw new SyntaxError(`This is not valid JSON. ${messageOf(error)}`);
    return lines.flatMap((text) => valuesOf({ mode: "json", text }));
  }
}

/** The same value in the other mode. Throws if the text is not one JSON value. */
export function switchMode(entry: Entry): Entry {
  return entry.mode === "form"
    ? { mode: "json", text: formatJson(entry.value) }
    : { mode: "form", value: valuesOf(entry)[0] };
}
