// The files that are written beside a target until they are whole, and what becomes of those whose writer is gone.
//
//     .toolroom-<target>-<machine>-<pid>-<random>[-<content>].tmp
//
// The name says who writes it, so that no process removes another's work. A writer on this machine is gone when its
// process is. Any other is gone when it has stopped touching its file. What it left is removed, unless the name has a
// `content`, which says that a later write of the same bytes may go on from it. Such a file is kept for a day.
import { randomBytes } from "node:crypto";
import { readFileSync, readlinkSync, type Stats } from "node:fs";
import { type FileHandle, lstat, opendir, rename, unlink } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hash } from "./hash.js";

const NAME = /^\.toolroom-([\da-f]{16})-([\da-f]{8})-(\d{1,10})-[\da-f]{8}(?:-([\da-f]{16}))?\.tmp$/;
/** That of an earlier release, whose writer says nothing of itself. */
const ANONYMOUS_NAME = /^\.toolroom-[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\.tmp$/;
/** In place of the pid, in a file that its writer has put aside. */
const NOBODY = 0;

const TOUCH_PERIOD = 5000;
const SILENT_TIME = 60_000;
const KEEP_TIME = 24 * 3_600_000;
/** The files that one process keeps for a later write. Beyond that the oldest goes. */
const MAX_KEPT = 100;
const MAX_WATCHED = 1000;
/** Reading a folder of more names for each write would make filling it take quadratic time. */
const LARGE_FOLDER = 500;

export interface TemporaryFile {
  readonly path: string;
  readonly stats: Stats;
  readonly target: string | undefined;
  readonly content: string | undefined;
  /** Nobody writes to it any more. */
  readonly abandoned: boolean;
}

/** Those that this process is writing. */
const writing = new Set<string>();
/** Those of others, and those that are kept. Each is judged again from time to time. */
const watched = new Map<string, TemporaryFile>();
/** When each was last read. */
const largeFolders = new Map<string, number>();
let isJudgingDue = false;
let machine: string | undefined;

export const isTemporaryName = (name: string): boolean => NAME.test(name) || ANONYMOUS_NAME.test(name);

/** The target's own name may already be as long as a name can be. */
export const labelOf = (text: string): string => hash(text).slice(0, 16);

/** The same for processes that see each other's pids. On Linux it differs for each container and each boot. */
function thisMachine(): string {
  if (machine) return machine;
  let space = "";
  try {
    space = readlinkSync("/proc/self/ns/pid") + readFileSync("/proc/sys/kernel/random/boot_id", "utf8");
  } catch {
    // Other systems have one space of pids.
  }
  machine = hash(hostname() + space).slice(0, 8);
  return machine;
}

export function temporaryPath(target: string, content: string | undefined, pid = process.pid): string {
  const parts = [labelOf(basename(target)), thisMachine(), pid, randomBytes(4).toString("hex"), content];
  return join(dirname(target), `.toolroom-${parts.filter((part) => part !== undefined).join("-")}.tmp`);
}

/** Shows that the file is being written, until the function that it gives is called. */
export function holdTemporary(path: string, handle: FileHandle): () => void {
  const touch = (): void => void handle.utimes(new Date(), new Date()).catch(() => {});
  const timer = setInterval(touch, TOUCH_PERIOD).unref();
  writing.add(path);
  return () => {
    clearInterval(timer);
    writing.delete(path);
  };
}

/** Puts an interrupted write's file aside for a later one. */
export async function keepTemporary(path: string, target: string, content: string): Promise<void> {
  const kept = temporaryPath(target, content, NOBODY);
  await rename(path, kept);
  await tidyFile(kept);
}

/** One that is gone already, or is another user's, is no failure of the write that came across it. */
export async function removeTemporary(path: string): Promise<void> {
  watched.delete(path);
  await unlink(path).catch(() => {});
}

/**
 * Removes what is of no more use in a folder, and gives the rest of those for `target`, which is a label. A large folder is
 * seldom read. In between, only the files that this process knows of are found.
 */
export async function tidyFolder(folder: string, target: string): Promise<TemporaryFile[]> {
  if (performance.now() - (largeFolders.get(folder) ?? -Infinity) >= SILENT_TIME)
    return (await readFolder(folder)).filter((file) => file.target === target);
  const start = join(folder, `.toolroom-${target}-`);
  const known = [...writing, ...watched.keys()].filter((path) => path.startsWith(start));
  return (await Promise.all(known.map(tidyFile))).flatMap((file) => file ?? []);
}

/** Does so for `folder` and all below it that `enters` picks, slowly and without keeping the process alive. */
export async function tidyTree(folder: string, enters: (name: string) => boolean): Promise<void> {
  await sleep(1, undefined, { ref: false });
  await readFolder(folder, (name) => (enters(name) ? tidyTree(join(folder, name), enters) : undefined));
}

async function readFolder(folder: string, onFolder?: (name: string) => Promise<void> | undefined) {
  const remaining: TemporaryFile[] = [];
  let names = 0;
  try {
    for await (const entry of await opendir(folder, { bufferSize: 512 })) {
      names++;
      if (entry.isDirectory()) await onFolder?.(entry.name);
      else if (isTemporaryName(entry.name)) {
        const file = await tidyFile(join(folder, entry.name));
        if (file && remaining.length < MAX_WATCHED) remaining.push(file);
      }
    }
  } catch {
    // A folder may take files and yet not be listed.
  }
  if (largeFolders.size >= MAX_WATCHED) largeFolders.clear();
  if (names > LARGE_FOLDER) largeFolders.set(folder, performance.now());
  return remaining;
}

/** Gives nothing if the file is gone afterwards. */
async function tidyFile(path: string): Promise<TemporaryFile | undefined> {
  const stats = await lstat(path).catch(() => undefined);
  watched.delete(path);
  if (!stats?.isFile()) return undefined;
  const [, target, writersMachine, pid, content] = NAME.exec(basename(path)) ?? [];
  const idle = Date.now() - stats.mtimeMs;
  const abandoned = !writing.has(path) && isWriterGone(writersMachine, Number(pid), idle);
  if (abandoned && (!content || stats.size === 0 || idle > KEEP_TIME)) return void (await removeTemporary(path));
  const file = { path, stats, target, content, abandoned };
  if (!writing.has(path)) await watch(file);
  return file;
}

function isWriterGone(writersMachine: string | undefined, pid: number, idle: number): boolean {
  // A day also bounds what is left under a pid that another process has since been given.
  if (pid === NOBODY || idle > KEEP_TIME) return true;
  if (writersMachine === undefined) return false;
  // Under this very pid it is another thread's, or that of an earlier life of this container.
  if (writersMachine !== thisMachine() || pid === process.pid) return idle > SILENT_TIME;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

async function watch(file: TemporaryFile): Promise<void> {
  if (watched.size < MAX_WATCHED || file.abandoned) watched.set(file.path, file);
  if (!isJudgingDue) setTimeout(judgeWatched, SILENT_TIME / 2).unref();
  isJudgingDue = true;
  const kept = [...watched.values()].filter(({ abandoned }) => abandoned);
  if (kept.length > MAX_KEPT)
    await removeTemporary(kept.reduce((a, b) => (a.stats.mtimeMs <= b.stats.mtimeMs ? a : b)).path);
}

async function judgeWatched(): Promise<void> {
  isJudgingDue = false;
  for (const path of [...watched.keys()]) await tidyFile(path);
}
