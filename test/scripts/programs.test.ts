import { basename, dirname } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { findProgram, requireProgram } from "../../scripts/programs.mjs";
import { launchChromium } from "../support/chromium.js";

const node = process.execPath;
const program = { name: "Example", variable: "EXAMPLE_PATH", commands: [] };

afterEach(() => vi.unstubAllEnvs());

test("a program is found by its variable, on PATH, in a usual place or as an own copy", async () => {
  vi.stubEnv("PATH", dirname(node));
  expect(await findProgram({ ...program, commands: ["missing", basename(node, ".exe")] })).toBe(node);
  expect(await findProgram({ ...program, places: () => [dirname(node), node] })).toBe(node);
  expect(await findProgram({ ...program, ownCopy: async () => node })).toBe(node);
  await expect(requireProgram(program)).rejects.toThrow("Install it, or set EXAMPLE_PATH");
  vi.stubEnv("EXAMPLE_PATH", node);
  expect(await findProgram(program)).toBe(node);
});

test("a wrong variable is an error, even if another copy could be found", async () => {
  vi.stubEnv("EXAMPLE_PATH", "missing");
  await expect(findProgram({ ...program, places: () => [node] })).rejects.toThrow('EXAMPLE_PATH is "missing"');
});

test("Chromium starts, with the extra arguments", async () => {
  const browser = await launchChromium(["--js-flags=--expose-gc"]);
  onTestFinished(() => browser.close());
  expect(await (await browser.newPage()).evaluate("typeof gc")).toBe("function");
});
