import { mkdir, opendir, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve, sep } from "node:path";
import { saveFile, streamFile } from "../../index.js";
import { typeOf } from "../../toolkits/files/walk.js";
import { unreadable } from "../user-files.js";
import type { Side } from "./side.js";

async function realOf(path: string): Promise<string> {
  return realpath(path).catch(async () =>
    path === dirname(path) ? path : join(await realOf(dirname(path)), basename(path)),
  );
}

export const local: Side = {
  label: (path) => path,
  join,
  nameOf: (path) => (basename(path) === ".." ? "." : basename(path) || "."),
  typeOf: (path) =>
    stat(path).then(typeOf, (error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw unreadable(path, error);
      return undefined;
    }),
  async *entries(folder) {
    const entries = await opendir(folder).catch((error: unknown) => Promise.reject(unreadable(folder, error)));
    for await (const entry of entries) yield { name: entry.name, type: typeOf(entry) };
  },
  identify: async (path) => `:${(await realOf(resolve(path))).replaceAll(sep, "/")}`,
  makeFolder: (path) => mkdir(path, { recursive: true }).then(() => true),
  read: (path) => streamFile(path),
  write: (path, parts) => saveFile(parts, path),
};
