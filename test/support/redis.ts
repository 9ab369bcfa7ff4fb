import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { requireProgram } from "../../scripts/programs.mjs";
import { REDIS } from "../../scripts/redis.mjs";

export async function freePort(): Promise<number> {
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as net.AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** A Redis on loopback that saves nothing, so it is empty after `stop` and `start`. The test's end stops it. */
export async function startRedis({ password = "" } = {}) {
  const program = await requireProgram(REDIS);
  const port = await freePort();
  const args = ["--bind", "127.0.0.1", "--port", String(port), "--save", "", "--requirepass", password];
  const redis = {
    url: `redis://${password && `:${encodeURIComponent(password)}@`}127.0.0.1:${port}`,
    stop: async () => {},
    async start() {
      const child = spawn(program, args, { cwd: tmpdir(), stdio: ["ignore", "pipe", "ignore"] });
      const ended = once(child, "exit");
      redis.stop = async () => {
        child.kill("SIGKILL");
        await ended;
      };
      await new Promise((resolve, reject) => {
        createInterface(child.stdout).on("line", (line) => /ready to accept/i.test(line) && resolve(line));
        ended.then(() => reject(new Error("redis-server ended before it listened.")));
      });
    },
    async command(name: string, ...rest: string[]) {
      const client = new Redis(redis.url);
      return client.call(name, ...rest).finally(() => client.disconnect());
    },
  };
  onTestFinished(() => redis.stop());
  await redis.start();
  return redis;
}
