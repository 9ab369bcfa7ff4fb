import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { basename, delimiter, join, resolve } from "node:path";
import { ToolError } from "../../index.js";
import { failureOf, quoted } from "../files/failures.js";
import type { Root } from "../files/root.js";
import type { Command } from "./contract.js";
import type { Settings } from "./options.js";

/** Node starts a batch file only through a shell. */
const ENDINGS = process.platform === "win32" ? ["", ".exe", ".com"] : [""];

export interface Launch {
  /** The program as the caller named it. */
  readonly command: string;
  readonly file: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Settings["env"];
  readonly timeout: number;
}

/** What to start for a command. Throws if it may not run, or cannot. */
export async function admit(given: Command, root: Root, settings: Settings): Promise<Launch> {
  const { command, args = [], cwd = ".", timeout = Infinity } = given;
  const { allow, approval, env } = settings;
  const advice = /\s/.test(command) ? " Give the program alone, and its arguments as args." : "";
  const listed = allow.includes(command);
  if (!listed && allow.length > 0 && approval !== "unlisted") {
    // A model is told not to try again after a denial, and this is only a slip.
    const code = allow.includes(command.split(/\s/, 1)[0] ?? "") ? "invalid_input" : "denied";
    throw new ToolError(code, `${quoted(command)} is not one of the allowed programs: ${allow.join(", ")}.${advice}`);
  }
  if ([command, ...args].some((word) => word.includes("\0") || !word.isWellFormed())) {
    throw new ToolError("invalid_input", "A command cannot hold a NUL character or half of a surrogate pair.");
  }
  const folder = await root.find(cwd).catch((error: unknown) => Promise.reject(failureOf(error, cwd)));
  if (!folder.stats.isDirectory()) throw new ToolError("invalid_input", `The cwd ${quoted(cwd)} is not a folder.`);
  // What ./build.sh on the list means must not depend on the caller's cwd.
  const candidates =
    basename(command) === command
      ? (env.PATH ?? "").split(delimiter).map((each) => join(each, command))
      : [resolve(listed ? root.real : folder.real, command)];
  for (const file of candidates.flatMap((path) => ENDINGS.map((ending) => path + ending))) {
    if (!(await isProgram(file))) continue;
    return { command, file, args, cwd: folder.real, env, timeout: Math.min(timeout, settings.timeout) };
  }
  throw new ToolError("not_found", `The host has no program ${quoted(command)}, or may not execute it.${advice}`);
}

async function isProgram(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}
