import type { JsonValue } from "../../index.js";

/** `JSON.parse`, but a number that it would damage is refused. */
export function parseJson(text: string): JsonValue {
  return JSON.parse(text.replace(/^\ufeff/, ""), (_, value: unknown, context?: { source?: string }) => {
    if (typeof value !== "number") return value;
    const source = context?.source ?? "";
    if (!Number.isFinite(value) || (/^-?\d+$/.test(source) && BigInt(source) !== BigInt(value)))
      throw new SyntaxError(`${source || "A number"} is too large for JSON to carry exactly.`);
    return value;
  });
}

export function parseNumber(text: string): number {
  const plain = text.trim().replace(/^\+/, "");
  if (!/^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain)) throw new SyntaxError("Enter a number, such as 12 or 0.5.");
  if (!Number.isFinite(Number(plain))) throw new SyntaxError("That number is too large for JSON.");
  return /^-?\d+$/.test(plain) ? (parseJson(String(BigInt(plain))) as number) : Number(plain);
}
