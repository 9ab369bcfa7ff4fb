import { constants } from "node:os";
import { CommanderError } from "commander";
import { isToolError, messageOf } from "../../protocol/errors.js";
import { say } from "./terminal.js";

export const FAILED = 1;
export const USAGE = 2;

/** Any other code, a tool's own included, is `FAILED`. */
const STATUS_OF_CODE = new Map([
  ["invalid_input", 3],
  ["not_found", 4],
  ["ambiguous", 4],
  ["denied", 5],
  ["unavailable", 6],
  ["overloaded", 6],
  ["timeout", 7],
  ["lost", 8],
  ["too_large", 9],
]);

/** The command was given something that it cannot use. The message says what to do. */
export class UsageError extends Error {}

/** A signal ended the command before it was done. */
export class Interrupted extends Error {
  readonly status: number;

  constructor(signal: NodeJS.Signals) {
    super(`Interrupted by ${signal}.`);
    this.status = 128 + constants.signals[signal];
  }
}

/** Says what went wrong in one line, and gives the exit status. */
export function report(error: unknown): number {
  // Commander has printed its own.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : USAGE;
  if (error instanceof Interrupted) return error.status;
  say(`toolroom: ${messageOf(error)}`);
  if (isToolError(error)) return STATUS_OF_CODE.get(error.code) ?? FAILED;
  return error instanceof UsageError ? USAGE : FAILED;
}

/** Ends the process once its output is written, whatever a tools file has left open. */
export async function exit(status: number): Promise<never> {
  // After a signal, a reader that has stalled is not waited for.
  const outputs = status > 128 ? [] : [process.stdout, process.stderr];
  await Promise.all(outputs.map((output) => new Promise((resolve) => output.write("", resolve))));
  process.exit(status);
}
