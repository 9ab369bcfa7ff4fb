import { COMPARISON } from "./comparison.js";
import type { Measure } from "./measure.js";

export const GROUPS: Record<string, Record<string, Measure>> = {
  comparison: COMPARISON,
};

export const MEASURES: Record<string, Measure> = Object.assign({}, ...Object.values(GROUPS));
