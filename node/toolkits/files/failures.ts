// The system's errors in a caller's terms. Node's own messages would give away where the root is.
import { isToolError, ToolError } from "../../index.js";

const MAX_QUOTED = 300;

const REASONS: Record<string, [code: string, reason: string]> = {
  ENOENT: ["not_found", "does not exist"],
  ENOTDIR: ["not_found", "does not exist: a part of that path is not a folder"],
  EISDIR: ["invalid_input", "is a folder, not a file"],
  EEXIST: ["exists", "exists already"],
  ELOOP: ["invalid_input", "leads through too many symbolic links"],
  ENAMETOOLONG: ["invalid_input", "is too long a name"],
  EACCES: ["denied", "is closed to the host's own user"],
  EPERM: ["denied", "is closed to the host's own user"],
  EROFS: ["denied", "is on a read-only disk"],
  ENOSPC: ["failed", "cannot be written: the disk is full"],
  EDQUOT: ["failed", "cannot be written: the disk quota is used up"],
};

export function quoted(path: string): string {
  return JSON.stringify(path.length > MAX_QUOTED ? `${path.slice(0, MAX_QUOTED)}…` : path);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** `path` is the caller's own. */
export function failureOf(error: unknown, path: string): unknown {
  if (isToolError(error)) return error;
  const system = codeOf(error);
  if (typeof system !== "string") return error;
  const [code, reason] = REASONS[system] ?? ["failed", `cannot be used (${system})`];
  return new ToolError(code, `${quoted(path)} ${reason}.`);
}

export function outside(path: string): ToolError {
  return new ToolError("denied", `${quoted(path)} is outside the root folder. Paths start from that folder, ".".`);
}

export function requireFile(stats: { isFile(): boolean; isDirectory(): boolean }, path: string): void {
  if (stats.isFile()) return;
  const kind = stats.isDirectory() ? "a folder" : "a pipe, socket or device";
  throw new ToolError("invalid_input", `${quoted(path)} is ${kind}, not a file.`);
}
