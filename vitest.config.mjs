import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path) => fileURLToPath(new URL(path, import.meta.url));

/** What a test does to its process that outlasts its file, or that needs a module which is not loaded yet. */
const CHANGES_PROCESS = /vi\.(mock|stubEnv|stubGlobal)\(|process\.env\.\w+ =|setGlobal|\.register\(\)|expose-gc/;

const ALL = "test/**/*.test.ts";

/** The test files that do so, and all those beside a helper that does. */
const ALONE = readdirSync(source("test"), { recursive: true })
  .map((path) => `test/${path.replaceAll("\\", "/")}`)
  .filter((path) => path.endsWith(".ts") && CHANGES_PROCESS.test(readFileSync(source(path), "utf8")))
  .map((path) => (path.endsWith(".test.ts") ? path : path.replace(/[^/]+$/, "*.test.ts")));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^toolroom$/, replacement: source("node/index.ts") },
      { find: /^toolroom\/server$/, replacement: source("node/server/index.ts") },
      { find: /^toolroom\/token$/, replacement: source("src/token/index.ts") },
      { find: /^toolroom\/testing$/, replacement: source("node/testing/index.ts") },
      { find: /^toolroom\/toolkits$/, replacement: source("node/toolkits/index.ts") },
      { find: /^toolroom\/react$/, replacement: source("browser/react/index.ts") },
      { find: /^toolroom\/webmcp$/, replacement: source("browser/webmcp/index.ts") },
      { find: /^toolroom\/agent$/, replacement: source("src/agent/index.ts") },
      { find: /^toolroom\/(ai|langchain)$/, replacement: source("src/agent/$1/index.ts") },
    ],
  },
  test: {
    globalSetup: "scripts/test-programs.mjs",
    setupFiles: ["test/support/fresh-modules.ts", "test/support/state-folder.ts"],
    // A new process for each file would take half a second of CPU, which is an eighth of the whole suite's.
    projects: [
      { extends: true, test: { name: "alone", include: ALONE } },
      { extends: true, test: { name: "together", include: [ALL], exclude: ALONE, isolate: false } },
    ],
    // Most tests wait on sockets and other processes, so one worker for each core leaves the cores idle.
    maxWorkers: Math.min(8, availableParallelism() + 1),
    testTimeout: 30_000,
    hookTimeout: 30_000,
  },
});
