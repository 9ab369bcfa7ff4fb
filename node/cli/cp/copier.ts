import { isFile, ToolError } from "../../index.js";
import { UsageError } from "../exit.js";
import type { ProgressBar } from "../progress-bar.js";
import type { Side } from "./side.js";

/** Deeper than any disk allows, so a peer's listing is going round in circles. */
const MAX_DEPTH = 2048;
const NO_NAME = process.platform === "win32" ? /^[. ]*$|[/\\:\0]/ : /^\.{0,2}$|[/\0]/;

export interface Location {
  readonly side: Side;
  readonly path: string;
}

export interface CopyOptions {
  readonly recursive: boolean;
  readonly bar: ProgressBar;
  readonly signal: AbortSignal;
  /** Told of what is left out. */
  warn(message: string): void;
}

const labelOf = ({ side, path }: Location): string => side.label(path);

/** `name` may be a peer's word. */
function inside({ side, path }: Location, name: string): Location {
  if (NO_NAME.test(name)) throw new Error(`${JSON.stringify(name)} cannot be a file's name.`);
  return { side, path: side.join(path, name) };
}

/** Copies as `cp` does: into `to` if that is a folder, and else to that name. It stops at the first failure. */
export async function copy(sources: Location[], to: Location, options: CopyOptions): Promise<void> {
  const target = await to.side.typeOf(to.path);
  const isFolder = target === "directory" || to.path.endsWith("/");
  if (sources.length > 1 && !isFolder) {
    throw new UsageError(`Several sources go into a folder, and ${labelOf(to)} is none. End it with / to make one.`);
  }
  const plans = [];
  const taken = new Set<string>();
  for (const from of sources) {
    const type = await from.side.typeOf(from.path);
    if (type === undefined) throw new ToolError("not_found", `${labelOf(from)} does not exist.`);
    if (type === "other") throw new UsageError(`${labelOf(from)} is a pipe, socket or device, not a file.`);
    if (type === "directory" && !options.recursive) throw new UsageError(`${labelOf(from)} is a folder. Add -r.`);
    const name = from.side.nameOf(from.path);
    const place = isFolder && name !== "." ? inside(to, name) : to;
    const [source, destination] = [await from.side.identify(from.path), await place.side.identify(place.path)];
    if (`${destination}/`.startsWith(source.replace(/\/?$/, "/"))) {
      throw new UsageError(`${labelOf(from)} cannot be copied onto or into itself.`);
    }
    if (type === "file" && taken.has(destination)) throw new UsageError(`Two sources would become ${labelOf(place)}.`);
    taken.add(destination);
    plans.push({ from, place, type });
  }
  if (isFolder && target === undefined) await to.side.makeFolder(to.path);
  for (const { from, place, type } of plans) await (type === "file" ? copyFile : copyFolder)(from, place, options);
}

async function copyFolder(from: Location, to: Location, options: CopyOptions, depth = 0): Promise<void> {
  if (depth > MAX_DEPTH) throw new Error(`${labelOf(from)} is nested too deeply.`);
  let made = await to.side.makeFolder(to.path);
  for await (const { name, type } of from.side.entries(from.path)) {
    options.signal.throwIfAborted();
    const [source, target] = [inside(from, name), inside(to, name)];
    if (type === "file") await copyFile(source, target, options);
    else if (type === "directory") await copyFolder(source, target, options, depth + 1);
    else options.warn(`Left out ${labelOf(source)}: it is ${type === "link" ? "a symbolic link" : "not a file"}.`);
    made = true;
  }
  if (!made) options.warn(`Left out ${labelOf(from)}: it is an empty folder.`);
}

async function copyFile(from: Location, to: Location, { bar, signal }: CopyOptions): Promise<void> {
  const source = from.side.read(from.path);
  let failure: unknown;
  async function* parts() {
    try {
      for await (const part of source) {
        signal.throwIfAborted();
        if (!isFile(part)) throw new ToolError("invalid_output", `${labelOf(from)} did not come as a file.`);
        bar.part(part);
        yield part;
      }
    } catch (error) {
      failure = error;
      throw error;
    }
  }
  try {
    await to.side.write(to.path, parts());
  } catch (error) {
    // A peer's call wraps the failure of its input.
    throw failure ?? error;
  }
}
