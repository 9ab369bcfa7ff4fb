import { expect, onTestFinished, test } from "vitest";
import { failure } from "../faults/stage.js";
import { collect, lines, streamOf } from "../faults/workshop.js";
import { unbundled } from "../support/page.js";
import { PAGE_SCRIPT, sharedChromium, site, visit } from "./visit.js";

const browser = sharedChromium([
  // Chromium gives a chain of timers one turn a minute, normally once a tab has been hidden for some minutes.
  "--enable-features=IntensiveWakeUpThrottling:grace_period_seconds/1",
]);
const scripts = await unbundled(PAGE_SCRIPT);

/** A page that is serving one call and making another. */
async function busyPage(query?: object) {
  const tab = await visit(browser(), scripts, query);
  const result = tab.room.call("page.job", "a");
  return { ...tab, result, error: failure(result), run: await tab.node.run("a") };
}

/** A tab that Playwright does not drive, because those that it drives are never hidden. */
async function hiddenTab(query?: object) {
  const place = await site(scripts, query);
  const session = await browser().newBrowserCDPSession();
  const tab = await session.send("Target.createTarget", { url: `${place.origin}/${place.search}` });
  await place.room.waitFor("page");
  const cover = await session.send("Target.createTarget", { url: "about:blank" });
  onTestFinished(() => Promise.all([tab, cover].map((target) => session.send("Target.closeTarget", target))));
  await expect.poll(place.report, { timeout: 20_000 }).toMatchObject({ hidden: true });
  const { sessionId } = await session.send("Target.attachToTarget", tab);
  const setState = (state: string) => {
    const message = JSON.stringify({ id: 1, method: "Page.setWebLifecycleState", params: { state } });
    const answered = new Promise((resolve) => session.once("Target.receivedMessageFromTarget", resolve));
    return Promise.all([answered, session.send("Target.sendMessageToTarget", { sessionId, message })]);
  };
  return { ...place, setState, show: () => session.send("Target.activateTarget", tab) };
}

test.each([
  ["is closed", ({ page }) => page.close({ runBeforeUnload: true })],
  ["goes to another page", ({ page, origin }) => page.goto(`${origin}/elsewhere`)],
  ["goes to another site", ({ page, origin }) => page.goto(`${origin.replace("127.0.0.1", "localhost")}/elsewhere`)],
])("a page that %s says goodbye, which ends its calls at once", async (_, leave) => {
  const tab = await busyPage();
  await leave(tab);
  expect(await tab.error).toMatchObject({ code: "lost", message: expect.stringContaining("left the room") });
  expect(await tab.run.aborted).toMatchObject({ code: "cancelled" });
  await tab.node.sees("node");
});

test("a reloaded page is a new participant, and the old one makes no call ambiguous", async () => {
  const { page, room, error } = await busyPage();
  const before = (await room.waitFor("page")).host.id;
  await page.reload();
  await error;
  expect((await room.waitFor("page")).host.id).not.toBe(before);
  expect(await room.call("page.add", { a: 1, b: 2 })).toBe(3);
});

test("a page that the back button restores from the cache joins and hosts again, each time", async () => {
  const { page, origin, node, room, error, report } = await busyPage();
  for (const input of ["b", "c"]) {
    await page.goto(`${origin}/elsewhere`);
    await node.sees("node");
    await page.evaluate("history.back()");
    await room.waitFor("page");
    const result = room.call("page.job", input);
    (await node.run(input)).finish(1);
    expect(await result).toBe(1);
  }
  expect(await error).toMatchObject({ code: "lost" });
  const { events, runs } = await report();
  expect(events.filter((event) => event === "restored")).toHaveLength(2);
  expect(events).toContain("cancelled");
  expect(runs).toEqual(["a", "b", "c"]);
});

test("a room that was closed stays closed after the back button", async () => {
  const { page, origin, link } = await visit(browser(), scripts);
  await page.evaluate(`addEventListener("pageshow", () => console.log(room.status)); room.close()`);
  await page.goto(`${origin}/elsewhere`);
  await page.evaluate("history.back()");
  expect((await page.waitForEvent("console")).text()).toBe("closed");
  expect(link.connections).toBe(1);
});

test("a page that comes online checks its link at once, and its calls go on", async () => {
  const { context, page, link, run, result, report } = await busyPage();
  await context.setOffline(true);
  await page.waitForFunction("!navigator.onLine");
  link.silence();
  run.finish(1);
  await page.evaluate(`{
    const { send } = WebSocket.prototype;
    const sent = new EventTarget();
    WebSocket.prototype.send = function (bytes) { sent.dispatchEvent(new Event("send")); send.call(this, bytes); };
    // On a silent link there is nothing to answer, so what it sends while "connected" is its check.
    globalThis.checked = new Promise((resolve) =>
      addEventListener("online", () => sent.addEventListener("send", () => resolve(room.status))));
  } undefined`);
  await context.setOffline(false);
  expect(await page.evaluate("checked")).toBe("connected");
  expect(await result).toBe(1);
  expect(await report()).toMatchObject({ runs: ["a"] });
});

test("a hidden tab with throttled timers answers, streams and resumes", async () => {
  const { room, link } = await hiddenTab();
  await room.call("page.throttled", { timers: 1 });
  // At one timer a second, these alone would outlast the test if any step waited for one.
  for (let a = 0; a < 40; a++) expect(await room.call("page.add", { a, b: 1 })).toBe(a + 1);
  const sent = lines(2000);
  const output = room.stream("page.relay", streamOf(sent));
  const got = [(await output.next()).value];
  link.cut();
  expect((await collect(output, got)).join() === sent.join()).toBe(true);
  expect(link.connections).toBe(2);
});

test("a long-hidden tab still notices a silent link in seconds, not minutes", async () => {
  const { room, link } = await hiddenTab({ resumeWindow: 4000 });
  // By then the timer that watches the link has been set by five timers before it.
  await room.call("page.throttled", { timers: 5 });
  link.silence();
  expect(await room.call("page.add", { a: 1, b: 2 })).toBe(3);
});

test("a frozen tab that the server has given up on resumes its calls when it thaws", async () => {
  const { scene, node, room, setState, report } = await hiddenTab();
  const result = room.call("page.job", "a");
  const run = await node.run("a");
  await setState("frozen");
  run.finish(1);
  while (!room.toolkits().some(({ away }) => away)) {
    scene.serverClock.skip(5000);
    await room.participants();
  }
  await setState("active");
  expect(await result).toBe(1);
  expect(await report()).toMatchObject({ runs: ["a"], events: expect.arrayContaining(["freeze", "reconnecting"]) });
});
