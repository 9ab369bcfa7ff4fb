import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { connect } from "toolroom";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../support/proxy.js";
import { lines, streamOf, workshop } from "./workshop.js";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

async function serve() {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("TOOLROOM_")));
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0"], { env, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(kill);
  for await (const line of createInterface(child.stdout)) {
    const [url] = /ws:\/\/[\d.:]+/.exec(line) ?? [];
    if (url) return { url, kill };
  }
  throw new Error("toolroom serve ended without printing its address.");
}

test("calls and a two-way stream go on, exactly once, when the server is killed and started again", async () => {
  let server = await serve();
  // The proxy stands for the address that stays: a port that was just freed may be taken by another test.
  const link = await startProxy(() => server.url);
  const [host, caller] = await Promise.all([0, 1].map(() => connect(`${link.url}/rooms/killed`)));
  onTestFinished(async () => {
    await Promise.all([host.close({ drain: 0 }), caller.close()]);
    await link.close();
  });
  const shop = workshop();
  await host.host(shop.kit);
  const long = caller.call("work.job", "long");
  const run = await shop.run("long");

  let [made, busy] = [0, true];
  const callers = Array.from({ length: 8 }, async () => {
    while (busy) {
      const n = made++;
      expect(await caller.call("work.echo", n)).toBe(n);
    }
  });
  const [sent, got] = [lines(3000), [] as unknown[]];
  for await (const line of caller.stream("work.mirror", streamOf(sent))) {
    if (got.push(line) % 1500 !== 100) continue;
    await server.kill();
    server = await serve();
  }
  busy = false;
  await Promise.all(callers);
  run.finish("finished");

  expect(await long).toBe("finished");
  expect(got.join() === sent.join()).toBe(true);
  expect(shop.ran().filter((input) => typeof input === "string")).toEqual(["long", "mirror"]);
  expect(shop.ran().filter((input) => typeof input === "number")).toEqual([...Array(made).keys()]);
  expect(link.connections).toBeGreaterThanOrEqual(6);
});
