import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** What the compiler says of a user's programs. They import the package by its name, and so get the built types. */
function complaints(programs, settings) {
  const base = { strict: true, noEmit: true, target: "es2022", module: "nodenext" };
  const { options } = ts.convertCompilerOptionsFromJson({ ...base, ...settings }, here("../.."));
  const host = ts.createCompilerHost(options);
  const files = programs.map((name) => here(`programs/${name}.ts`));
  return ts.formatDiagnostics(ts.getPreEmitDiagnostics(ts.createProgram(files, options, host)), host);
}

const everything = { lib: ["esnext", "dom"], types: ["node"], skipLibCheck: true };
const page = { module: "esnext", moduleResolution: "bundler", customConditions: ["browser"], types: [] };

test.each([
  ["types flow from schemas to run and to the caller", ["plain", "libraries"], everything],
  [
    "a page compiles without Node's types or esnext.disposable",
    ["plain"],
    { ...page, lib: ["es2022", "dom"], exactOptionalPropertyTypes: true },
  ],
  ["a Node project compiles without the DOM", ["plain"], { lib: ["es2022"], types: ["node"] }],
  ["a Node project compiles without Node's types", ["plain"], { lib: ["es2022", "dom"], types: [] }],
])("%s", { timeout: 120_000 }, (_, programs, settings) => {
  expect(complaints(programs, settings)).toBe("");
});
