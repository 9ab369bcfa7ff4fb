import { CONTESTANTS } from "../contestants/contestant.js";
import { median } from "../harness/statistics.js";
import type { Standing } from "../measures/measure.js";
import { figure } from "./table.js";

const PANEL = { width: 430, height: 190 };
const MARGIN = 16;
const LABEL_WIDTH = 105;
const BAR_WIDTH = 240;
const ROW_HEIGHT = 21;

// It paints its own background, since a page's theme need not be the system's.
const STYLE = `
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --peer: #afb8c1; --ours: #0969da; font: 12px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --peer: #59636e; --ours: #4493f8 } }
text { fill: var(--ink) }
line { stroke: var(--ink) }
.paper { fill: var(--paper) }
.title { font-size: 14px; font-weight: 600 }
.unit { fill: var(--faint) }
.peer rect { fill: var(--peer) }
.ours rect { fill: var(--ours) }
.ours text { font-weight: 600 }
`;

function panel({ title, unit, better, values }: Standing, index: number): string {
  const longest = Math.max(...[...values.values()].flat());
  const x = (value: number): number => Math.round(LABEL_WIDTH + (Math.max(0, value || 0) / longest) * BAR_WIDTH);
  const ranked = [...values].sort(([, a], [, b]) => (median(a) - median(b)) * (better === "more" ? -1 : 1));
  const bars = ranked.map(([name, rounds], row) => {
    const [low, middle, high] = [x(Math.min(...rounds)), x(median(rounds)), x(Math.max(...rounds))];
    return `<g class="${name === "toolroom" ? "ours" : "peer"}" transform="translate(0 ${42 + row * ROW_HEIGHT})">
<text x="${LABEL_WIDTH - 8}" y="12" text-anchor="end">${CONTESTANTS[name].label}</text>
<rect x="${LABEL_WIDTH}" width="${Math.max(1, middle - LABEL_WIDTH)}" height="15" rx="2"/>
<line x1="${low}" x2="${high}" y1="7.5" y2="7.5"/>
<text x="${high + 6}" y="12">${figure(median(rounds))}</text>
</g>`;
  });
  return `<g transform="translate(${MARGIN + (index % 2) * PANEL.width} ${MARGIN + Math.floor(index / 2) * PANEL.height})">
<text class="title" y="14">${title}</text>
<text class="unit" y="31">${unit}, ${better} is better</text>
${bars.join("\n")}
</g>`;
}

/** A panel for each contest. A bar is the median, and its line runs from the lowest round to the highest. */
export function drawChart(standings: Standing[]): string {
  const width = 2 * PANEL.width + 2 * MARGIN;
  const height = Math.ceil(standings.length / 2) * PANEL.height + MARGIN;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>toolroom and its peers at each kind of work</title>
<style>${STYLE}</style>
<rect class="paper" width="${width}" height="${height}" rx="6"/>
${standings.map(panel).join("\n")}
</svg>
`;
}
