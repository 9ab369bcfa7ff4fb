import { createHash } from "node:crypto";
import { closeSync, openSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { opendir } from "node:fs/promises";
import { expect, test, vi } from "vitest";
import { aborted } from "../../../support/room.js";
import { stage } from "./stage.js";

vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  return { ...real, opendir: vi.fn(real.opendir) };
});

async function largeFolder(count: number) {
  const { kit, at, write } = await stage({ "many/0000": "" });
  const names = Array.from({ length: count }, (_, index) => String(index).padStart(4, "0"));
  const create = (name) => closeSync(openSync(at(`many/${name}`), "w"));
  names.forEach(create);
  // A folder that has only just changed is not remembered.
  await expect.poll(() => Date.now() - statSync(at("many")).ctimeMs).toBeGreaterThan(50);
  const page = async (after?: string, input = {}) => {
    const { entries, next } = await kit.call("list", { path: "many", after, ...input });
    return { names: entries.map(({ name }) => name), next };
  };
  return { kit, write, at, names, create, page };
}

test.each([
  ["itself", {}],
  ["its parent", { path: ".", recursive: true }],
])("a large folder is read twice for all the pages of %s", async (_, input) => {
  const { at, names, page } = await largeFolder(2000);
  vi.mocked(opendir).mockClear();
  const seen = [];
  for (let after: string | undefined, more = true; more; more = after !== undefined) {
    const listed = await page(after, input);
    seen.push(...listed.names);
    after = listed.next;
  }
  expect(seen.slice(-2000)).toEqual(names);
  expect(vi.mocked(opendir).mock.calls.filter(([path]) => path === at("many"))).toHaveLength(2);
});

test("a later page shows what has changed since the last, and an earlier page can be asked for again", async () => {
  const { at, names, create, page } = await largeFolder(1000);
  expect((await page("many/0499")).names).toEqual(names.slice(500, 600));
  expect((await page("many/0099")).names).toEqual(names.slice(100, 200));
  create("0200a");
  rmSync(at("many/0201"));
  expect((await page("many/0199")).names.slice(0, 3)).toEqual(["0200", "0200a", "0202"]);
});

test("a large folder is not read for each file that a copy asks for and adds, and a cut write in it goes on", async () => {
  const { at, kit, write } = await largeFolder(1000);
  const sha256 = createHash("sha256").update("onetwo").digest("hex");
  vi.mocked(opendir).mockClear();
  for (let n = 0; n < 10; n++) {
    await expect(kit.call("list", { path: `many/new ${n}` })).rejects.toMatchObject({ code: "not_found" });
    await write(`many/new ${n}`, "onetwo", { sha256, resume: true });
  }
  await expect(kit.call("list", { path: "many/0001 " })).rejects.toMatchObject({ data: { near: "many/0001" } });
  // For hints, for leftovers, and by the toolkit's own tidying after its start.
  expect(vi.mocked(opendir).mock.calls.filter(([path]) => path === at("many")).length).toBeLessThanOrEqual(3);

  const stop = new AbortController();
  async function* half() {
    yield "one";
    await aborted(stop.signal);
  }
  const cut = write("many/cut", half(), { sha256, resume: true }, { signal: stop.signal }).catch(() => {});
  const drafts = () => readdirSync(at("many")).filter((name) => name.endsWith(".tmp"));
  await expect.poll(() => drafts().map((name) => statSync(at(`many/${name}`)).size)).toEqual([3]);
  await write("many/cut", "two", { sha256, resume: true });
  expect([readFileSync(at("many/cut"), "utf8"), drafts()]).toEqual(["onetwo", []]);
  stop.abort();
  await cut;
});
