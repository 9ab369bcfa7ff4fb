import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { file, stream, tool, toolkit } from "toolroom";
import { filesToolkit } from "toolroom/toolkits";
import { expect, test } from "vitest";
import { define } from "../../../../node/cli/commands/cp.js";
import { folderWith, latch, roomWith, runCli, startCli } from "../../../support/cli.js";
import { aborted } from "../../../support/room.js";
import { atTerminal, HAS_PTY, runHere } from "../processes.js";

const ODD = "résumé 报告🙂 a:b.bin";
const tree = async (folder: string) => (await readdir(folder, { recursive: true })).sort();

async function stage(there = {}, here = {}, options = {}) {
  const { room, env } = await roomWith();
  const [root, cwd] = [await folderWith(there), await folderWith(here)];
  await room.host(await filesToolkit({ root, ...options }));
  return { root, cwd, cp: (...args: string[]) => runHere(define, args, { env, cwd }) };
}

/** A peer whose file stops halfway, until `release` opens. */
async function halting(tools = {}) {
  const { room, env } = await roomWith();
  const [halfway, release] = [latch(), latch()];
  const part = (offset) => file({ name: "big.bin", data: new Uint8Array(1024), offset, size: 2048 });
  const read = tool({
    output: stream("file"),
    async *run(_, { signal }) {
      yield part(0);
      halfway.open();
      await Promise.race([release, aborted(signal)]);
      yield part(1024);
    },
  });
  await room.host(toolkit({ name: "files", tools: { read, ...tools } }));
  return { env, halfway, release, cwd: await folderWith({ kept: "old" }) };
}

test("a file goes to the folder of `host --files` and comes back exact", async () => {
  const bytes = randomBytes(700_000);
  const { room, env } = await roomWith();
  const [root, cwd] = [await folderWith(), await folderWith({ [ODD]: bytes })];
  startCli(["host", "--files", root, "--write", "--name", "nas"], { env });
  await room.waitFor("files");
  const quiet = { status: 0, stdout: "", stderr: "" };
  expect(await runCli(["cp", `./${ODD}`, "nas:in/"], { env, cwd })).toMatchObject(quiet);
  expect(await tree(root)).toEqual(["in", `in/${ODD}`]);
  expect(await runCli(["cp", `:in/${ODD}`, "back"], { env, cwd })).toMatchObject(quiet);
  expect((await readFile(join(cwd, "back"))).equals(bytes)).toBe(true);
});

test("-r copies folders both ways and between peers, and names what it leaves out", async () => {
  const { cp, root, cwd } = await stage({}, { "a/x": "x", "a/sub/y": "" }, { write: true });
  await symlink("x", join(cwd, "a/link"));
  await mkdir(join(cwd, "a/empty"));
  const { status, stderr } = await cp("-r", "a", "files:");
  expect([status, ...stderr.trim().split("\n").sort()]).toEqual([
    0,
    "Left out a/empty: it is an empty folder.",
    "Left out a/link: it is a symbolic link.",
  ]);
  const copied = ["sub", "sub/y", "x"];
  await cp("-r", "tester:a", "b");
  await cp("-r", ":a", ":c");
  for (const folder of [join(root, "a"), join(cwd, "b"), join(root, "c")]) expect(await tree(folder)).toEqual(copied);
});

test("a copy that cannot be made says why, and writes nothing", async () => {
  const { cp, root, cwd } = await stage({ "dir/a": "a", a: "a" }, { mine: "" });
  const cases = [
    [["mine", "other"], 2, /PEER:PATH/],
    [["mine", ":"], 5, /without --write/],
    [[":absent", "."], 4, /:absent does not exist/],
    [[":../a", "."], 5, /outside the root/],
    [[":dir", "."], 2, /Add -r/],
    [["-r", ":dir", ":dir/below"], 2, /into itself/],
    [[":a", ":dir/a", "."], 2, /Two sources/],
    [["nobody:a", "."], 4, /Try tester/],
  ] as const;
  for (const [args, status, message] of cases)
    expect(await cp(...args)).toMatchObject({ status, stderr: expect.stringMatching(message) });
  expect([await tree(root), await tree(cwd)]).toEqual([["a", "dir", "dir/a"], ["mine"]]);
});

test("a name in a peer's listing is never a path", async () => {
  const list = tool({ run: () => ({ path: ".", entries: [{ name: "../kept", path: "../kept", type: "file" }] }) });
  const { env, cwd, release } = await halting({ list });
  release.open();
  const { status, stderr } = await runHere(define, ["-r", ":", "into"], { env, cwd });
  expect([status, stderr]).toEqual([1, expect.stringContaining("cannot be a file's name")]);
  expect(await readFile(join(cwd, "kept"), "utf8")).toBe("old");
});

test("Ctrl-C leaves the old file and no other", async () => {
  const { env, cwd, halfway } = await halting();
  const { child, ended } = startCli(["cp", ":big.bin", "kept"], { env, cwd });
  await halfway;
  child.kill("SIGINT");
  expect((await ended).signal).toBe("SIGINT");
  expect([await tree(cwd), await readFile(join(cwd, "kept"), "utf8")]).toEqual([["kept"], "old"]);
});

test.runIf(HAS_PTY)("a terminal gets a progress bar", async () => {
  const { env, cwd, release } = await halting();
  const { shown, closed } = atTerminal(["cp", ":big.bin", cwd], env);
  await shown(/\[#{10}-{10}\] +50% +1\.0 KiB of 2\.0 KiB.* big\.bin/);
  release.open();
  expect(await closed).toBe(0);
  expect(await readFile(join(cwd, "big.bin"))).toHaveLength(2048);
});
