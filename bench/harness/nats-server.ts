import { spawn } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { own } from "./child.js";
import type { Stage } from "./stage.js";
import type { Metered } from "./usage.js";

const CONFIG = `listen: "127.0.0.1:-1"
websocket { listen: "127.0.0.1:-1", no_tls: true }
`;

/** Linux reports CPU time in hundredths of a second. */
const TICK_MICROSECONDS = 10_000;

/** Its CPU and memory come from /proc, and are NaN on a system without one. */
export async function startNats(stage: Stage): Promise<{ server: Metered; url: string }> {
  const program = await stage.settings.programs.nats();
  const directory = await mkdtemp(join(tmpdir(), "toolroom-bench-"));
  try {
    await writeFile(join(directory, "nats.conf"), CONFIG);
    const child = spawn(program, ["--config", join(directory, "nats.conf")], { stdio: ["ignore", "ignore", "pipe"] });
    const ended = own(child);
    stage.defer(() => {
      child.kill("SIGKILL");
      return ended;
    });
    const url = await new Promise<string>((resolve, reject) => {
      createInterface(child.stderr).on("line", (line) => {
        const address = /websocket clients on (ws:\S+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
      ended.then(() => reject(new Error("nats-server ended before it listened. It must be 2.2 or later.")));
    });
    const proc = (file: string): Promise<string> => readFile(`/proc/${child.pid}/${file}`, "utf8").catch(() => "");
    const server: Metered = {
      async cpu() {
        const fields = (await proc("stat")).replace(/^.*\) /, "").split(" ");
        return (Number(fields[11]) + Number(fields[12])) * TICK_MICROSECONDS;
      },
      memory: async () => ({ rss: Number(/VmRSS:\s*(\d+)/.exec(await proc("status"))?.[1]) * 1024, live: Number.NaN }),
    };
    return { server, url };
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
