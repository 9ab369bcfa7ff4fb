import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { connect } from "toolroom";
import { expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../support/chromium.js";
import { folderWith, runCli, startCli } from "../support/cli.js";

async function startDemo(...args) {
  const demo = startCli(["demo", ...args]);
  return { ...demo, address: (await demo.printed("stdout", /http:.*\n/)).trim() };
}

test("a file picked in the page is hashed in Node, and the page's own command calls it", async () => {
  const files = { "big.bin": randomBytes(9_000_001), "empty.txt": Buffer.alloc(0) };
  const folder = await folderWith(files);
  const { address } = await startDemo("--port", "0");
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("request", (request) => request.url().startsWith(address) || trouble.push(request.url()));
  const response = await page.goto(address);
  expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);

  for (const [name, data] of Object.entries(files)) {
    await page.locator("#file:enabled").setInputFiles(join(folder, name));
    await page.locator("#transfer", { hasText: name }).waitFor();
    expect(await page.locator("#hash:not(:empty)").textContent()).toBe(createHash("sha256").update(data).digest("hex"));
  }

  const command = (await page.textContent("#command")).replace("Hello", "<b>Hello</b>").replaceAll("'", "");
  expect(await runCli(command.split(" ").slice(2))).toMatchObject({ status: 0, stdout: '{"shown":"<b>Hello</b>"}\n' });
  expect(await page.textContent("#messages li")).toBe("<b>Hello</b>");
  expect(trouble).toEqual([]);
}, 60_000);

test("the demo takes another port when its own is busy, admits no foreign page, and ends at Ctrl-C", async () => {
  const squatter = createServer().listen(7420, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  // If something else has the port, it is just as busy.
  await once(squatter, "listening").catch(() => {});
  const { address, child, ended } = await startDemo();
  expect(new URL(address).port).not.toBe("7420");
  const foreign = connect(`${address}rooms/demo`, { headers: { origin: "http://localhost.example:80" } });
  await expect(foreign).rejects.toMatchObject({ code: "denied" });
  child.kill("SIGINT");
  expect((await ended).status).toBe(0);
});
