// These scripts run before anything is installed, and perhaps on an old Node that must get as far as being told so.
// Hence no packages, no top-level await and no recent built-ins among the imports.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const root = dirname(dirname(fileURLToPath(import.meta.url)));

/** Its message says all, so it is shown without a stack. */
export class SetupError extends Error {}

export function readManifest(directory = root) {
  return JSON.parse(readFileSync(join(directory, "package.json"), "utf8").trim());
}

/** The script behind an installed package's command. Node can run it on any system, unlike the shims in .bin. */
export function binOf(name) {
  const directory = join(root, "node_modules", name);
  const { bin } = readManifest(directory);
  return join(directory, typeof bin === "string" ? bin : bin[name]);
}

/** Runs a step to its end. All output goes to stderr, since `npm pack --json` and test reporters own stdout. */
export function run(step, command, args, env = {}) {
  console.error(`${step}...`);
  const options = { cwd: root, env: { ...process.env, ...env }, stdio: ["ignore", 2, 2] };
  const { error, status, signal } = spawnSync(command, args, options);
  if (status !== 0) throw new SetupError(`${step} failed: ${error ? error.message : signal || `exit code ${status}`}.`);
}

/** Runs a command's script in this process, so that signals and the exit code need no passing on. */
export function become(script, args) {
  process.argv = [process.execPath, script, ...args];
  return import(pathToFileURL(script).href);
}

function checkNode() {
  const needed = readManifest().engines.node.replace(">=", "");
  const [major, minor] = process.versions.node.split(".").map(Number);
  const [neededMajor, neededMinor = 0] = needed.split(".").map(Number);
  if (major > neededMajor || (major === neededMajor && minor >= neededMinor)) return;
  throw new SetupError(`toolroom needs Node ${needed} or later, and this is ${process.versions.node}. See nodejs.org.`);
}

export async function main(script) {
  try {
    checkNode();
    await script(process.argv.slice(2));
  } catch (error) {
    console.error(error instanceof SetupError ? error.message : error);
    process.exit(1);
  }
}
