import { readFile } from "node:fs/promises";
import type { Browser } from "playwright";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { stage } from "../faults/stage.js";
import { launchChromium } from "../support/chromium.js";
import { type Scripts, serveSite } from "../support/page.js";
import { startProxy } from "../support/proxy.js";

export const PAGE_SCRIPT = await readFile(new URL("page-script.js", import.meta.url), "utf8");

/** Playwright's flags that switch off what a user's browser does to pages. */
const LENIENCIES = [
  "--disable-back-forward-cache",
  "--disable-background-timer-throttling",
  "--disable-backgrounding-occluded-windows",
  "--disable-renderer-backgrounding",
];

/** One Chromium for a file's tests. */
export function sharedChromium(args: string[] = []): () => Browser {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium(args, LENIENCIES);
  });
  afterAll(() => browser.close());
  return () => browser;
}

/** A room with a Node participant that hosts `work`, and the address of a page that joins it through a proxy. */
export async function site(scripts: Scripts, query = {}) {
  const scene = await stage();
  const node = await scene.host("node");
  const [link, { url, close }] = await Promise.all([startProxy(scene.url), serveSite(scripts)]);
  onTestFinished(() => Promise.all([link.close(), close()]));
  const search = `?${new URLSearchParams({ room: `${link.url}/rooms/faults`, ...query })}`;
  return { scene, node, room: node.room, link, origin: url, search, report: () => node.room.call("page.report") };
}

/** Opens that page, and resolves when it hosts its tools. The test fails if the page throws. */
export async function visit(browser: Browser, scripts: Scripts, query = {}) {
  const place = await site(scripts, query);
  const context = await browser.newContext();
  const page = await context.newPage();
  const thrown: string[] = [];
  page.on("pageerror", (error) => thrown.push(error.message));
  onTestFinished(async () => {
    await context.close();
    expect(thrown).toEqual([]);
  });
  await page.goto(`${place.origin}/${place.search}`);
  await place.room.waitFor("page");
  return { ...place, page, context };
}
