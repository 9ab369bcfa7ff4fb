// A command as text that a terminal shows and does not obey, and in which nothing can hide.
import type { ApprovalRequest } from "../../index.js";
import type { RunInput } from "./contract.js";

/** More would scroll the start out of sight. */
export const MAX_SHOWN = 4000;
const MAX_NAME = 80;
const PLAIN = /^[\w@%+=:,./-]+$/;
/** Controls, direction marks, whatever has no width, and spaces that are not the space. */
const UNSEEN = /[\p{C}\p{M}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Z}/gu;
const GUTTER = 11;

/** One argument, so that its start and end can be seen. */
export function word(text: string): string {
  if (PLAIN.test(text)) return text;
  return JSON.stringify(text).replace(UNSEEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Every line of a caller's text stands behind a bar, so that none can pass for ours. */
function field(label: string, text: string, columns: number): string {
  const lines = [""];
  let used = 0;
  for (const character of text) {
    const width = character < "\u1100" ? 1 : 2;
    if (used + width > Math.max(columns - GUTTER - 1, 10)) {
      lines.push("");
      used = 0;
    }
    lines[lines.length - 1] += character;
    used += width;
  }
  return lines.map((line, at) => `  ${(at === 0 ? label : "").padEnd(GUTTER - 4)}| ${line}\n`).join("");
}

/** The question, or nothing if the command is too long to be read. */
export function describe(request: ApprovalRequest, columns: number): string | undefined {
  const streams = request.inputType === "stream";
  const { command, args = [], cwd, stdin } = (streams ? request.params : request.input) as unknown as RunInput;
  if (args.reduce((sum, each) => sum + each.length, stdin?.length ?? 0) > MAX_SHOWN) return undefined;
  const party = ({ name, id }: ApprovalRequest["caller"]): string => word((name || id).slice(0, MAX_NAME));
  const { caller, onBehalfOf } = request;
  const fields = Object.entries({
    from: party(caller) + (onBehalfOf ? ` for ${party(onBehalfOf)}` : ""),
    in: cwd && word(cwd),
    input: streams ? "(a stream, which cannot be shown)" : stdin && word(stdin),
    run: [command, ...args].map(word).join(" "),
  }).filter((entry): entry is [string, string] => Boolean(entry[1]));
  if (fields.reduce((sum, [, text]) => sum + text.length, 0) > MAX_SHOWN) return undefined;
  const program = command.length <= MAX_NAME && PLAIN.test(command) ? command : "it";
  const shown = fields.map(([label, text]) => field(label, text, columns)).join("");
  return `\n${request.name} asks to run a command.\n${shown}Run ${program}? [y/N] `;
}
