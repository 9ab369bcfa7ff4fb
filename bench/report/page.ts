import { readFileSync, writeFileSync } from "node:fs";

const DOCS = new URL("../../../docs/", import.meta.url);
const PAGE = new URL("performance.md", DOCS);

/**
 * Replaces what stands between `<!-- bench:name -->` and `<!-- /bench:name -->` in docs/performance.md. A work that
 * has no place there yet gets one at the end, under `title`.
 */
export function writeSection(name: string, text: string, title = name): void {
  const [open, close] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
  let page = readFileSync(PAGE, "utf8");
  if (!page.includes(open) && !page.includes(close)) page += `\n## ${title}\n\n${open}\n${close}\n`;
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`docs/performance.md needs the markers ${open} and ${close}.`);
  writeFileSync(PAGE, `${page.slice(0, start)}${open}\n\n${text}\n\n${page.slice(end)}`);
}

/** Returns the Markdown that shows it. */
export function writeChart(svg: string): string {
  writeFileSync(new URL("performance.svg", DOCS), svg);
  return "![Bar charts of toolroom and its peers at each kind of work. The tables below hold the same figures.](performance.svg)";
}
