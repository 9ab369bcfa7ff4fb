import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";

/** Where OAuth tokens are saved. It only ever sees them encrypted. A `Map` is one, and so is a Redis client. */
export interface TokenStore {
  get(key: string): string | null | undefined | PromiseLike<string | null | undefined>;
  set(key: string, value: string): unknown;
}

const MAX_TOKENS_IN_MEMORY = 10_000;

/** Forgets the tokens that were saved longest ago. */
export class MemoryStore extends Map<string, string> {
  override set(key: string, value: string): this {
    this.delete(key);
    if (this.size >= MAX_TOKENS_IN_MEMORY) this.delete(this.keys().next().value as string);
    return super.set(key, value);
  }
}

/** A file for each token, so that hosts which share the directory never undo each other's writes. */
export function directoryStore(path: string): TokenStore {
  const directory = resolve(path);
  return {
    get: (key) =>
      readFile(join(directory, key), "utf8").catch((error: NodeJS.ErrnoException) => {
        if (error.code === "ENOENT") return undefined;
        throw error;
      }),
    async set(key, value) {
      await mkdir(directory, { recursive: true, mode: 0o700 });
      const draft = join(directory, `.${randomUUID()}`);
      try {
        await writeFile(draft, value, { mode: 0o600, flush: true });
        await rename(draft, join(directory, key));
      } finally {
        await rm(draft, { force: true });
      }
    },
  };
}
