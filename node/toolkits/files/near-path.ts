import { plainForm } from "./look-alikes.js";
import type { Root } from "./root.js";
import { walk } from "./walk.js";

/** Of one folder. A hint is not worth more. */
const MAX_ENTRIES = 20_000;
/** `cp --update` asks for every file that it is about to add, so a folder of more entries is not read for each. */
const LARGE = 200;
/** Milliseconds for which a new entry of such a folder may be missing from hints. */
const REMEMBERED_FOR = 10_000;

const lastLarge = new WeakMap<Root, { folder: string; paths: Map<string, string>; until: number }>();

const likenessOf = (name: string): string => plainForm(name).trim().toLowerCase();

/** An offered path that differs from `path` only in look-alikes, capitals, outer spaces or backslashes. */
export async function nearPath(root: Root, path: string): Promise<string | undefined> {
  let near = ".";
  for (const name of path.split(/[\\/]/).filter((each) => each !== "" && each !== ".")) {
    const exact = await root.locate(`${near}/${name}`);
    const next = exact.stats ? exact.path : await nearEntry(root, near, name);
    if (next === undefined) return undefined;
    near = next;
  }
  return near;
}

async function nearEntry(root: Root, folder: string, name: string): Promise<string | undefined> {
  const last = lastLarge.get(root);
  const isFresh = last?.folder === folder && performance.now() < last.until;
  const path = (isFresh ? last.paths : await pathsIn(root, folder)).get(likenessOf(name));
  return path !== undefined && (await root.locate(path)).stats ? path : undefined;
}

/** A folder's paths by the likeness of their names. */
async function pathsIn(root: Root, folder: string): Promise<Map<string, string>> {
  const { signal } = new AbortController();
  const options = { root, signal, enters: () => false, onUnreadable() {}, wanted: MAX_ENTRIES };
  const paths = new Map<string, string>();
  let seen = 0;
  for await (const { name, path } of walk(await root.locate(folder), options)) {
    const likeness = likenessOf(name);
    if (!paths.has(likeness)) paths.set(likeness, path);
    if (++seen === MAX_ENTRIES) break;
  }
  if (seen > LARGE) lastLarge.set(root, { folder, paths, until: performance.now() + REMEMBERED_FOR });
  return paths;
}
