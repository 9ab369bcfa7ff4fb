import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../support/chromium.js";
import { folderWith } from "../support/cli.js";
import { until } from "../support/server.js";

const SCRIPT = fileURLToPath(new URL("../../scripts/example.mjs", import.meta.url));

function start(args, env = {}) {
  const child = spawn(process.execPath, [SCRIPT, ...args], { env: { ...process.env, PORT: "0", ...env } });
  const said = { stdout: "", stderr: "" };
  for (const name of Object.keys(said)) {
    child[name].on("data", (chunk) => {
      said[name] += chunk;
    });
  }
  // The workers share its standard error, so this waits for them too.
  const ended = once(child, "close").then(([status]) => ({ status, ...said }));
  onTestFinished(async () => void (child.kill() && (await ended)));
  return { said, ended };
}

test("files: the user's file comes back the same, and one that is missing is named", async () => {
  const data = randomBytes(3_000_001);
  const INIT_CWD = await folderWith({ "résumé 报告.bin": data });
  const [sent, missing] = await Promise.all(
    ["résumé 报告.bin", "none.bin"].map((name) => start(["files", name], { INIT_CWD }).ended),
  );
  const hash = createHash("sha256").update(data).digest("hex");
  expect(sent).toMatchObject({ status: 0, stderr: "" });
  expect(sent.stdout).toMatch(new RegExp(`of 3000001 bytes.*Sent +${hash}\nGot back ${hash}\n$`, "s"));
  expect(missing).toMatchObject({ status: 1, stderr: expect.stringMatching(/^[^\n]*none\.bin[^\n]*\n$/) });
}, 60_000);

test("pool: the jobs are shared, and the total is right though a worker is killed", async () => {
  const { status, stdout } = await start(["pool"]).ended;
  const jobs = [...stdout.matchAll(/did (\d+) jobs/g)].map(([, count]) => Number(count));
  expect([status, jobs.filter(Boolean).length, jobs[0] + jobs[1] + jobs[2]]).toEqual([0, 3, 60]);
  expect(stdout).toMatch(/^Killed worker-1.*There are 216816 primes below 3000000\.\n$/s);
}, 120_000);

test("mcp: the example's client changes the page, and so does one with the printed settings", async () => {
  const { said } = start(["mcp"]);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  await until(() => expect(said.stdout, said.stderr).toMatch(/^http.*\n/));
  const page = await browser.newPage();
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  await page.goto(said.stdout.trim());
  await until(() => expect(said.stderr).toMatch(/todos_list \{\} gives .*"done":true.*of your own/));
  expect(await page.getByLabel("Open this page").isChecked()).toBe(true);

  const { url, headers } = JSON.parse(/^\{.*^\}/ms.exec(said.stderr)[0]).mcpServers.todos;
  const client = new Client({ name: "test", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  await Promise.all(["<b>a</b>", "b"].map((text) => client.callTool({ name: "todos_add", arguments: { text } })));
  const items = (await page.locator("li").allTextContents()).map((text) => text.trim());
  expect([items.slice(2).sort(), trouble]).toEqual([["<b>a</b>", "b"], []]);
  expect(await client.callTool({ name: "todos_finish", arguments: { id: 9 } })).toMatchObject({ isError: true });
}, 90_000);
