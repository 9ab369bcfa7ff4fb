import { expect, onTestFinished, test } from "vitest";
import { until } from "../faults/stage.js";
import { bundled } from "../support/page.js";
import { PAGE_SCRIPT, sharedChromium, site, visit } from "./visit.js";

const browser = sharedChromium();

/** The page's script, bundled, runs in a worker of that class. */
async function inWorker(kind: string, more = "") {
  const scripts = await bundled(PAGE_SCRIPT + more);
  scripts.set("/worker.js", scripts.get("/stdin.js"));
  return scripts.set(
    "/stdin.js",
    `globalThis.worker = new ${kind}("/worker.js" + location.search, { type: "module" });`,
  );
}

test("a worker serves while its page's thread is blocked, and says goodbye when it closes its room", async () => {
  const scripts = await inWorker("Worker", "onmessage = () => room.close().then(() => close());");
  const { room, page } = await visit(browser(), scripts);
  let release: (route) => void;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  await page.route("**/hold", (route) => release(route));
  const blocked = page.evaluate(() => {
    const request = new XMLHttpRequest();
    request.open("GET", "/hold", false);
    request.send();
  });
  const route = await held;
  expect(await room.call("page.add", { a: 1, b: 2 })).toBe(3);
  await route.fulfill();
  await blocked;

  await page.evaluate("worker.postMessage(0)");
  await until(room, () => room.toolkits().every(({ name }) => name !== "page"));
  await expect.poll(async () => (await room.participants()).map(({ name }) => name)).toEqual(["node"]);
});

test("a shared worker is one participant for two tabs, and its call outlives the tab that started it", async () => {
  const { room, node, origin, search } = await site(await inWorker("SharedWorker"));
  const context = await browser().newContext();
  onTestFinished(() => context.close());
  const tabs = [await context.newPage(), await context.newPage()];
  for (const tab of tabs) await tab.goto(`${origin}/${search}`);
  await room.waitFor("page");
  const result = room.call("page.job", "a");
  const run = await node.run("a");
  await tabs[0].close();
  run.finish(1);
  expect([await result, (await room.participants()).length]).toEqual([1, 2]);
});
