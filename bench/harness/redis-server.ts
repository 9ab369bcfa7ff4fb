import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { own } from "./child.js";
import type { Stage } from "./stage.js";

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** It saves nothing, so one that is started on the port of another is that one, emptied. */
export async function startRedis(stage: Stage, port?: number) {
  port ??= await freePort();
  const args = ["--bind", "127.0.0.1", "--port", String(port), "--save", ""];
  const child = spawn(await stage.settings.programs.redis(), args, {
    cwd: tmpdir(),
    stdio: ["ignore", "pipe", "ignore"],
  });
  const ended = own(child);
  const stop = (): Promise<void> => {
    child.kill("SIGKILL");
    return ended;
  };
  stage.defer(stop);
  await new Promise((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => /ready to accept/i.test(line) && resolve(line));
    ended.then(() => reject(new Error("redis-server ended before it listened.")));
  });
  return { url: `redis://127.0.0.1:${port}`, port, stop };
}
