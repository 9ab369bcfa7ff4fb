import { ToolError } from "./errors.js";

const OFFERED = 5;

/** The share of neighbouring letters that two names have in common. */
function likeness(wanted: string, name: string): number {
  const known = name.toLowerCase();
  let shared = 0;
  for (let at = 1; at < wanted.length; at++) if (known.includes(wanted.slice(at - 1, at + 1))) shared++;
  return shared / (wanted.length + known.length);
}

export function notFound(name: string, names: Iterable<string>, where = ""): ToolError {
  const wanted = String(name).slice(0, 200);
  const ranked = [...new Set(names)]
    .map((each) => [likeness(wanted.toLowerCase(), each), each] as const)
    .sort(([a], [b]) => b - a);
  const near = ranked.slice(0, OFFERED).map(([, each]) => each);
  const offer = near.length > 0 ? `The nearest names are ${near.join(", ")}.` : "No tools are on offer.";
  return new ToolError("not_found", `There is no tool ${JSON.stringify(wanted)}${where}. ${offer}`);
}
