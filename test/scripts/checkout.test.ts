import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";

// A checkout in miniature, with the real scripts and the real npm. Its one package is a folder, so no registry is asked.
const FILES = {
  "package.json": JSON.stringify({
    name: "miniature",
    engines: { node: ">=20.19" },
    bin: { miniature: "dist/cli.js" },
    scripts: { start: "node scripts/start.mjs", prepare: "node scripts/prepare.mjs" },
    devDependencies: { rollup: "file:bundler" },
  }),
  "bundler/package.json": JSON.stringify({ name: "rollup", version: "1.0.0", bin: { rollup: "copy.js" } }),
  "bundler/copy.js": `require("fs").cpSync("node", "dist", { recursive: true });
    process.exitCode = require("fs").existsSync("node/broken") ? 1 : 0;`,
  "node/cli.js": "console.log(JSON.stringify(process.argv.slice(2))); process.exitCode = 3;",
  "src/deep/unused.js": "",
};

let checkout: string;

function write(path, text) {
  fs.mkdirSync(dirname(join(checkout, path)), { recursive: true });
  fs.writeFileSync(join(checkout, path), text);
}

function shell(command) {
  const env = { ...process.env, NODE_ENV: "production", npm_config_offline: "true" };
  const result = spawnSync(command, { cwd: checkout, env, shell: true, encoding: "utf8" });
  return { ...result, steps: result.stderr.match(/^\w+(?=.*\.\.\.$)/gm) ?? [] };
}

const start = () => shell("node scripts/start.mjs");

beforeEach(() => {
  checkout = fs.mkdtempSync(join(tmpdir(), "toolroom checkout "));
  fs.cpSync(new URL("../../scripts", import.meta.url), join(checkout, "scripts"), { recursive: true });
  for (const [path, text] of Object.entries(FILES)) write(path, text);
  expect(shell("npm install --package-lock-only --ignore-scripts --no-audit").status).toBe(0);
});
afterEach(() => fs.rmSync(checkout, { recursive: true }));

test("npm start installs and builds once, and after that only what has changed", () => {
  expect(shell('npm start --silent -- --name "a b"')).toMatchObject({
    steps: ["Installing", "Building"],
    stdout: '["demo","--name","a b"]\n',
    status: 3,
  });
  expect(start().steps).toEqual([]);
  write("src/deep/unused.js", "// edited");
  expect(start().steps).toEqual(["Building"]);
  fs.rmSync(join(checkout, "src/deep/unused.js"));
  expect(start().steps).toEqual(["Building"]);
  fs.appendFileSync(join(checkout, "package-lock.json"), "\n");
  expect(start().steps).toEqual(["Installing", "Building"]);
});

test("a build that failed half-way is not taken for a finished one", () => {
  write("node/broken", "");
  expect(start()).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("Building failed") });
  expect(start()).toMatchObject({ status: 1, steps: ["Building"] });
});

test("a Node that is too old gets one line", () => {
  write("old.cjs", 'Object.defineProperty(process.versions, "node", { value: "20.9.0" });');
  expect(shell("node --require ./old.cjs scripts/start.mjs")).toMatchObject({
    status: 1,
    stderr: "toolroom needs Node 20.19 or later, and this is 20.9.0. See nodejs.org.\n",
  });
});
