import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** Where the build puts `check-worker.ts`. The package's own name finds it wherever that is installed. */
export function workerFile(): URL {
  const manifest = createRequire(import.meta.url).resolve("toolroom/package.json");
  return new URL("dist/meshagent-checks.js", pathToFileURL(manifest));
}
