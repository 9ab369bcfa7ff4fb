import { expect, test } from "vitest";
import { CreditWindow } from "../../../protocol/flow/credit-window.js";
import { KiB, MiB } from "../../../protocol/values/limits.js";

test("a stream's window shrinks while other calls begin, and is whole again 100 ms after the last", () => {
  const window = new CreditWindow();
  const at = (now, calls) => window.next(10 * MiB + now, 11 * MiB, now, calls);
  expect([at(1, 7), at(2, 7), at(3, 8), at(102, 8), at(103, 8)]).toEqual([MiB, MiB, 256 * KiB, 256 * KiB, MiB]);
});

test("on a long link it covers the round trip, whatever else begins", () => {
  const window = new CreditWindow();
  window.next(MiB, MiB, 0, 1);
  window.answered(103);
  expect(window.next(3 * MiB, 3 * MiB, 200, 2)).toBe(3 * MiB);
});
