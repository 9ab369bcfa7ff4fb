import { median } from "../harness/statistics.js";

export interface Table {
  head: string[];
  rows: string[][];
}

const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
export const MISSED = "**missed**";

export function figure(value: number): string {
  return Number.isFinite(value) ? THREE_DIGITS.format(value) : "–";
}

export function range(values: readonly number[]): string {
  return `${figure(Math.min(...values))} to ${figure(Math.max(...values))}`;
}

/** The median, and after it the lowest and highest round. */
export function withSpread(values: readonly number[]): string {
  return values.length > 1 ? `${figure(median(values))} (${range(values)})` : figure(median(values));
}

export function verdict(met: boolean): string {
  return met ? "met" : MISSED;
}

/** Padded, so that it reads in a terminal too. */
export function markdown({ head, rows }: Table): string {
  const widths = head.map((_, column) => Math.max(3, ...[head, ...rows].map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]): string => `| ${widths.map((width, at) => (row[at] ?? "").padEnd(width)).join(" | ")} |`;
  return [head, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}
