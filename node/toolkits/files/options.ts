import { refuseUnknown } from "../../../src/agent/known-options.js";
import type { Middleware } from "../../index.js";

export interface FilesOptions {
  /** The folder. No path leaves it. */
  root: string | URL;
  /** Default `files`. */
  name?: string;
  /** Adds the tools `write` and `edit`. Default false. */
  write?: boolean;
  /** Each `write` and `edit` waits for a person. Default false. */
  approval?: boolean;
  /** The largest file that `write` takes. Default: no limit. */
  maxWriteBytes?: number;
  /** The largest file that is held in memory as text, as `edit` does. Default 16 MiB. */
  maxTextBytes?: number;
  /** The longest that one search may take, in milliseconds. Default 30,000. */
  searchTimeout?: number;
  middleware?: readonly Middleware[];
}

const DEFAULTS = {
  name: "files",
  write: false,
  approval: false,
  maxWriteBytes: Infinity,
  maxTextBytes: 16 * 2 ** 20,
  searchTimeout: 30_000,
  middleware: [] as readonly Middleware[],
};

export function readOptions(options: FilesOptions): Required<FilesOptions> {
  const root = options?.root;
  if (!(root instanceof URL) && (typeof root !== "string" || root === "")) {
    throw new TypeError('filesToolkit needs a root, as in filesToolkit({ root: "./shared" }).');
  }
  return { ...withDefaults("filesToolkit", { root, ...DEFAULTS }, options), root };
}

/** Refuses a misspelled option, which might have been a guard, and a flag or a limit that is none. */
export function withDefaults<T extends object>(owner: string, defaults: T, options: Partial<NoInfer<T>>): T {
  refuseUnknown(owner, options, Object.keys(defaults));
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    const kind = typeof defaults[name as keyof T];
    if (kind === "boolean" && typeof value !== kind) throw new TypeError(`${name} must be true or false.`);
    if (kind === "number" && !(typeof value === "number" && value >= 1)) {
      throw new TypeError(`${name} must be a number of at least 1.`);
    }
  }
  return { ...defaults, ...Object.fromEntries(given) };
}
