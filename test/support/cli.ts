import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { connect, toolkit } from "toolroom";
import { createServer } from "toolroom/server";
import { onTestFinished } from "vitest";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

const plainEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("TOOLROOM_")));

/** Starts the built command. The test's end stops it. With `read: false`, nobody reads its standard output. */
export function startCli(args: string[], { env = {}, cwd = undefined as string | undefined, read = true } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { env: { ...plainEnv, ...env }, cwd });
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const text = (name: keyof typeof chunks) => Buffer.concat(chunks[name]).toString();
  if (read) child.stdout.on("data", (chunk) => chunks.stdout.push(chunk));
  child.stderr.on("data", (chunk) => chunks.stderr.push(chunk));
  child.stdin.on("error", () => {});
  const ended = once(child, "close").then(([status, signal]) => {
    return { status, signal, stdout: text("stdout"), stderr: text("stderr"), bytes: Buffer.concat(chunks.stdout) };
  });
  onTestFinished(async () => {
    child.kill("SIGKILL");
    child.stdout.destroy();
    await ended;
  });
  const seen = { stdout: 0, stderr: 0 };
  /** Waits for the next match, after the one that was last waited for. */
  async function printed(name: keyof typeof chunks, pattern: RegExp): Promise<string> {
    for (let over = false; ; ) {
      const match = pattern.exec(text(name).slice(seen[name]));
      if (match) {
        seen[name] += match.index + match[0].length;
        return match[0];
      }
      if (over) throw new Error(`It ended without ${pattern}: ${text("stderr")}`);
      over = await Promise.race([once(child[name], "data").then(() => false), ended.then(() => true)]);
    }
  }
  return { child, ended, printed };
}

export function runCli(args: string[], { input = "" as string | Uint8Array, ...options } = {}) {
  const { child, ended } = startCli(args, options);
  child.stdin.end(input);
  return ended;
}

/** A folder outside any project, which the test's end removes. */
export async function folderWith(files: Record<string, string | Uint8Array> = {}): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "toolroom-cli-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  for (const [name, data] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), data);
  }
  return folder;
}

/** A server and one participant, which hosts `tools` as the toolkit `k`. `env` points a command at their room. */
export async function roomWith(tools?) {
  const server = await createServer({ port: 0 });
  const url = server.roomUrl("test");
  const room = await connect(url, { name: "tester", logger: { warn() {}, error() {} } });
  onTestFinished(async () => {
    await room.close({ drain: 0 });
    await server.close();
  });
  if (tools) await room.host(toolkit({ name: "k", tools }));
  return { room, url, env: { TOOLROOM_URL: url } };
}

/** A promise with its `resolve` on it. */
export function latch() {
  let open!: (value?: unknown) => void;
  const promise = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(promise, { open });
}
