import { binary, file, link } from "toolroom";
import { describe, expect, test } from "vitest";
import { failure } from "../faults/stage.js";
import { collect, lines, streamOf } from "../faults/workshop.js";
import { bundled, unbundled } from "../support/page.js";
import { PAGE_SCRIPT, sharedChromium, visit } from "./visit.js";

const browser = sharedChromium();

const CONTENTS = [
  { nested: [1, 2.5, null, "é"], type: "file" },
  "añ你🙂",
  "\ufeffhalf a pair: \ud83d",
  undefined,
  binary(Uint8Array.of(0, 255), { kind: "sample" }),
  file({ name: 'a"b;c%20.txt', mimeType: "text/plain", data: "text" }),
  link({ name: "home", url: "https://example.com/?q=é" }),
];

async function inWorker() {
  const scripts = await unbundled(PAGE_SCRIPT);
  scripts.set("/worker.js", scripts.get("/stdin.js"));
  return scripts.set("/stdin.js", 'new Worker("/worker.js" + location.search, { type: "module" });');
}

describe.each([
  ["a bundled page", () => bundled(PAGE_SCRIPT)],
  ["the minified build in a script tag", () => unbundled(PAGE_SCRIPT)],
  ["a worker", inWorker],
])("%s, under script-src 'self'", (_, scripts) => {
  test("hosts and calls with every type of content, and validates", async () => {
    const { room, report } = await visit(browser(), await scripts());
    expect(await collect(room.stream("page.mirror", streamOf(CONTENTS)))).toEqual(CONTENTS);
    expect(await collect(room.stream("page.relay", streamOf(CONTENTS)))).toEqual(CONTENTS);

    const [picked, blob, buffer] = await collect(room.stream("page.natives"));
    expect(picked).toMatchObject({ name: "résumé 报告🙂.bin", mimeType: "image/png", size: 700_000 });
    expect(picked.data.every((byte) => byte === 7)).toBe(true);
    expect(blob).toMatchObject({ type: "file", mimeType: "text/plain", size: 1 });
    expect(buffer).toMatchObject({ type: "binary", data: Uint8Array.of(1, 2) });

    expect(await room.call("page.add", { a: 1, b: 2 })).toBe(3);
    const error = await failure(room.call("page.add", { a: 1, b: "2" }));
    expect(error).toMatchObject({ code: "invalid_input", issues: [{ path: ["b"] }] });
    expect((await report()).events).not.toContain("securitypolicyviolation");
  });

  test("keeps its calls and streams, as host and as caller, through cuts and a restart", async () => {
    const { scene, node, room, link, report } = await visit(browser(), await scripts());
    const result = room.call("page.job", "a");
    const run = await node.run("a");
    const [sent, got] = [lines(1200), [] as unknown[]];
    for await (const line of room.stream("page.relay", streamOf(sent))) {
      if (got.push(line) % 400 === 1) link.cut();
      if (got.length === 600) await scene.restart().then(node.mend);
    }
    run.finish(1);
    expect(await result).toBe(1);
    expect(got.join() === sent.join()).toBe(true);
    expect(node.ran()).toEqual(["a", "mirror"]);
    expect(await report()).toMatchObject({ runs: ["a"], events: expect.arrayContaining(["reconnecting"]) });
  });
});

test("a page that cannot join is told what to check", async () => {
  const { page, origin } = await visit(browser(), await unbundled(PAGE_SCRIPT));
  // As text, because the test runner would rewrite the import. The site has no room at that address.
  const error = await page.evaluate(`import("/vendor/toolroom.min.js")
    .then(({ connect }) => connect("/rooms/none"))
    .catch(({ code, message }) => ({ code, message }))`);
  expect(error.code).toBe("unavailable");
  expect(error.message).toContain(`${origin.replace("http", "ws")}/rooms/none`);
  expect(error.message).toContain("Is the server running");
});
