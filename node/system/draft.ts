// A file while it is being written under its temporary name. One whose SHA-256 is known beforehand is checked at the end,
// and may go on from what an earlier write of the same bytes to the same target has left. If that write is over, its
// file is taken. If it seems to be under way, as for a while after its sender was killed, its bytes so far are copied
// and it is left alone. Whichever of the two is whole first removes the other's file, and so ends the work of both.
import { createHash, type Hash } from "node:crypto";
import { constants, createReadStream, type Stats } from "node:fs";
import { type FileHandle, lutimes, open, rename, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { isToolError, ToolError } from "../../protocol/values/errors.js";
import { MiB } from "../../protocol/values/limits.js";
import { fileBits } from "./file-modes.js";
import { sha256Of } from "./hash.js";
import { readInto } from "./reading.js";
import {
  holdTemporary,
  keepTemporary,
  labelOf,
  removeTemporary,
  type TemporaryFile,
  temporaryPath,
  tidyFolder,
} from "./temporary-files.js";

const { O_APPEND, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR } = constants;
/** The codes of a transfer that was cut off. After any other failure, the same write would fail again. */
const INTERRUPTIONS = ["cancelled", "lost", "unavailable", "overloaded", "timeout"];

export const HASH_MISMATCH = "hash_mismatch";

export interface DraftOptions {
  /** The permission bits of its source. */
  readonly mode?: string | undefined;
  /** What the whole must have, in hexadecimal. */
  readonly sha256?: string | undefined;
  /** With `sha256`: go on from an earlier write, and keep what has come if this one is interrupted. */
  readonly resume?: boolean | undefined;
  /** Says that the write was interrupted. */
  readonly signal?: AbortSignal | undefined;
}

/** The beginning that an earlier write has left, in the draft's own file or in another. */
interface Beginning {
  readonly handle: FileHandle;
  readonly size: number;
}

interface Plan extends DraftOptions {
  readonly target: string;
  readonly replaced: Stats | undefined;
  readonly path: string;
  readonly bits: number | undefined;
  /** Set if it resumes. It is the same for writes that give the same file. */
  readonly content: string | undefined;
}

export class Draft {
  readonly handle: FileHandle;
  /** How many bytes it had from the start. `append` takes those that follow. */
  readonly kept: number;
  readonly #plan: Plan;
  readonly #hash: Hash | undefined;
  readonly #release: () => void;
  #unread: Beginning | undefined;

  private constructor(plan: Plan, handle: FileHandle, beginning?: Beginning) {
    this.handle = handle;
    this.kept = beginning?.size ?? 0;
    this.#plan = plan;
    this.#unread = beginning;
    this.#hash = plan.sha256 === undefined ? undefined : createHash("sha256");
    this.#release = holdTemporary(plan.path, handle);
  }

  /** `target` is no link, and `replaced` is the regular file that is there, if one is. */
  static async open(target: string, replaced: Stats | undefined, options: DraftOptions): Promise<Draft> {
    const bits = fileBits(options.mode, replaced);
    const content = options.resume && options.sha256 ? labelOf(`${options.sha256} ${bits}`) : undefined;
    const plan = { ...options, target, replaced, bits, content, path: temporaryPath(target, content) };
    // Another user could have put a file here, and would own the result.
    const isOurs = ({ uid, nlink }: Stats) =>
      nlink === 1 && (uid === (process.getuid?.() ?? uid) || uid === replaced?.uid);
    const earlier = await othersFor(plan);
    const [best] = earlier
      .filter((file) => content && file.content === content && isOurs(file.stats))
      .sort((a, b) => b.stats.size - a.stats.size);
    for (const file of earlier) if (file.abandoned && file !== best) await removeTemporary(file.path);

    const taken = best?.abandoned && (await take(best.path, plan.path));
    if (taken) return new Draft(plan, taken.handle, taken);
    // Until it is whole it is for its owner alone: whoever opens it early can go on reading after a chmod.
    const handle = await open(plan.path, "wx", bits === undefined ? undefined : 0o600);
    return new Draft(plan, handle, best && (await openBeginning(best.path, O_RDONLY)));
  }

  async append(bytes: Uint8Array): Promise<void> {
    await this.#readBeginning();
    this.#hash?.update(bytes);
    await this.handle.writeFile(bytes);
  }

  /** Puts it in the target's place. */
  async commit(): Promise<void> {
    const { path, target, bits, sha256, content } = this.#plan;
    await this.#readBeginning();
    if (this.#hash?.digest("hex") !== sha256) {
      const message = `The bytes for ${JSON.stringify(basename(target))} do not have the expected SHA-256. Was the source changed?`;
      throw new ToolError(HASH_MISMATCH, message);
    }
    if (bits !== undefined) await this.handle.chmod(bits).catch(unlessDiskHasNoModes);
    await this.handle.sync();
    await this.handle.close();
    await rename(path, target).catch(async (error: NodeJS.ErrnoException) => {
      const isDone = content && error.code === "ENOENT" && (await sha256Of(createReadStream(target))) === sha256;
      if (!isDone) throw error;
    });
    this.#release();
    if (content)
      for (const file of await othersFor(this.#plan)) if (file.content === content) await removeTemporary(file.path);
  }

  /** Ends a write that has failed with `error`. */
  async abandon(error: unknown): Promise<void> {
    const { path, target, replaced, content, signal } = this.#plan;
    await Promise.allSettled([this.handle.close(), this.#unread?.handle.close()]);
    const wasInterrupted = signal?.aborted || (isToolError(error) && INTERRUPTIONS.includes(error.code));
    // Once a later write has replaced the target, nobody comes back for this one.
    const isWanted = content && wasInterrupted && (await stat(target).catch(() => undefined))?.ino === replaced?.ino;
    if (isWanted) await keepTemporary(path, target, content).catch(() => removeTemporary(path));
    else await removeTemporary(path);
    this.#release();
  }

  /** The hash covers the kept bytes as they are on the disk, which a loss of power may have spoiled. */
  async #readBeginning(): Promise<void> {
    if (!this.#unread) return;
    const { handle, size } = this.#unread;
    const buffer = new Uint8Array(Math.min(MiB, size));
    for (let position = 0; position < size; position += buffer.length) {
      this.#plan.signal?.throwIfAborted();
      const bytes = buffer.subarray(0, await readInto(buffer.subarray(0, size - position), handle, position));
      this.#hash?.update(bytes);
      if (handle !== this.handle) await this.handle.writeFile(bytes);
    }
    this.#unread = undefined;
    if (handle !== this.handle) await handle.close();
  }
}

function othersFor({ target }: Plan): Promise<TemporaryFile[]> {
  return tidyFolder(dirname(target), labelOf(basename(target)));
}

/** Of two writers that want the same file, the rename succeeds for one. */
async function take(from: string, to: string): Promise<Beginning | undefined> {
  // It was last touched long ago, and must not look abandoned under its new name.
  await lutimes(from, new Date(), new Date()).catch(() => {});
  const beginning = await rename(from, to).then(
    () => openBeginning(to, O_RDWR | O_APPEND),
    () => undefined,
  );
  if (!beginning) await removeTemporary(to);
  return beginning;
}

async function openBeginning(path: string, flags: number): Promise<Beginning | undefined> {
  const handle = await open(path, flags | O_NOFOLLOW | O_NONBLOCK).catch(() => undefined);
  return handle && { handle, size: (await handle.stat()).size };
}

/** FAT and some network disks refuse to store permission bits. */
function unlessDiskHasNoModes(error: NodeJS.ErrnoException): void {
  if (error.code !== "EPERM" && error.code !== "ENOTSUP" && error.code !== "ENOSYS") throw error;
}
