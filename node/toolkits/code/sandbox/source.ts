import type { transform as Transform } from "sucrase";
import { Unreadable } from "./engine.js";

/** A function expression with the program's own line numbers. A model's code fence around it is taken off. */
export function wrap(code: string): string {
  const body = code.replace(/^(\s*)```\w*(?=\r?\n)([\s\S]*)\n[ \t]*```\s*$/, "$1$2");
  return `(async function () {${body}\n})`;
}

/** `new Set<string>(names)` is also JavaScript, with another meaning. */
export function mayHaveTypeArguments(source: string): boolean {
  return /[^=]>\s*[(`]/.test(source);
}

/** Leaves every line where it was. */
export function stripTypes(source: string, transform: typeof Transform): string {
  try {
    return transform(source, { transforms: ["typescript"], disableESTransforms: true, keepUnusedImports: true }).code;
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number } };
    throw new Unreadable(message.replace(/ \(\d+:\d+\)$/, ""), loc?.line);
  }
}
