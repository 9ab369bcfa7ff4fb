// What a schema says to the person who fills in its field.
import type { JsonObject } from "../../index.js";
import { listOf } from "./flatten.js";

/** Zod writes these bounds for every integer. */
const bound = (value: unknown): number | undefined =>
  typeof value === "number" && Math.abs(value) < Number.MAX_SAFE_INTEGER ? value : undefined;

function range(least: unknown, most: unknown, noun?: string): string | undefined {
  const [low, high] = [bound(least), bound(most)];
  const unit = noun ? ` ${noun}${(high ?? low) === 1 ? "" : "s"}` : "";
  if (low === undefined) return high === undefined ? undefined : `≤ ${high}${unit}`;
  if (high === undefined) return `≥ ${low}${unit}`;
  return `${low === high ? low : `${low} to ${high}`}${unit}`;
}

export function constraintsOf(schema: JsonObject): string[] {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf, format, pattern } = schema;
  const above = bound(exclusiveMinimum === true ? minimum : exclusiveMinimum);
  const below = bound(exclusiveMaximum === true ? maximum : exclusiveMaximum);
  return [
    typeof format === "string" && format,
    above !== undefined && `> ${above}`,
    range(exclusiveMinimum === true || minimum, exclusiveMaximum === true || maximum),
    below !== undefined && `< ${below}`,
    typeof multipleOf === "number" && `steps of ${multipleOf}`,
    range(schema.minLength, schema.maxLength, "character"),
    range(schema.minItems, schema.maxItems, "item"),
    typeof pattern === "string" && pattern.length <= 40 && `/${pattern}/`,
  ].filter((hint) => typeof hint === "string");
}

const SAMPLES = new Map([
  ["date-time", "2030-01-31T09:00:00Z"],
  ["date", "2030-01-31"],
  ["time", "09:00:00Z"],
  ["email", "name@example.com"],
  ["uri", "https://example.com"],
]);

export function placeholderOf(schema: JsonObject): string | undefined {
  const text = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  if (schema.default !== undefined) return `default: ${text(schema.default)}`;
  const sample = listOf(schema.examples)[0] ?? schema.example ?? SAMPLES.get(schema.format as string);
  return sample === undefined ? undefined : `e.g. ${text(sample)}`;
}
