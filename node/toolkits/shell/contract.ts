// What callers and models see of the toolkit.
import { jsonSchema, stream } from "../../index.js";

export interface Command {
  command: string;
  args?: string[];
  cwd?: string;
  timeout?: number;
}

export interface RunInput extends Command {
  stdin?: string;
}

export interface SpawnParams extends Command {
  binary?: boolean;
}

/** One of the two is null. */
export interface ShellExit {
  exitCode: number | null;
  signal: string | null;
}

export interface ShellResult extends ShellExit {
  stdout: string;
  stderr: string;
  /** One of them was over `maxOutputBytes`, and lacks its middle. */
  truncated: boolean;
}

/** What `spawn` gives beside binaries. The exit comes last. */
export type ShellEvent = { stdout: string } | { stderr: string } | ShellExit;

const string = { type: "string" };
const EXIT = { exitCode: { type: ["integer", "null"] }, signal: { type: ["string", "null"] } };

const command = (more: object) => ({
  type: "object",
  properties: {
    command: { ...string, minLength: 1, maxLength: 4096, description: "The program alone, without its arguments." },
    args: { type: "array", items: string, maxItems: 10_000, description: "Its arguments, one an item, unquoted." },
    cwd: { ...string, maxLength: 4096, description: "A folder to run it in, below the usual one." },
    timeout: { type: "integer", minimum: 1, description: "End it after this many milliseconds." },
    ...more,
  },
  required: ["command"],
  additionalProperties: false,
});

// A program may be silent for long. The toolkit's own timeout ends it.
const TRAITS = { summarize: "Run {command} {args}", destructive: true, idleTimeout: Infinity };

export const RUN = {
  ...TRAITS,
  title: "Run a program",
  description:
    "Runs a program to its end, and gives its exit code and output. There is no shell: pipes, redirection, * and $NAME reach it as plain text.",
  input: jsonSchema<RunInput>(command({ stdin: { ...string, description: "Text for its standard input." } })),
  output: jsonSchema<ShellResult>({
    type: "object",
    properties: { ...EXIT, truncated: { type: "boolean" }, stdout: string, stderr: string },
    required: ["exitCode", "signal", "truncated", "stdout", "stderr"],
  }),
};

export const SPAWN = {
  ...TRAITS,
  title: "Run a program with streams",
  description: "Runs a program with the input as its standard input. Gives its output as it comes, and then its exit.",
  // A model has no use for pieces.
  exposure: "programs" as const,
  input: stream(["binary", "file", "text", "empty"]),
  params: jsonSchema<SpawnParams>(
    command({ binary: { type: "boolean", description: "Give standard output as exact bytes." } }),
  ),
  output: stream(["json", "binary"]),
};
