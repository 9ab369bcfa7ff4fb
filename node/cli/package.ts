import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(import.meta.url);
// Found by the package's own name, which holds wherever the build puts this code and wherever it is installed.
const manifest = require.resolve("toolroom/package.json");

export const { version }: { version: string } = require(manifest);

/** A file or folder that the build puts in `dist`. */
export function built(path: string): URL {
  return new URL(`dist/${path}`, pathToFileURL(manifest));
}
