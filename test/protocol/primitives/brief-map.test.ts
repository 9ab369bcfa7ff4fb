import { expect, test } from "vitest";
import { BriefMap } from "../../../protocol/primitives/brief-map.js";

test("it keeps its entries and their order, however many have come and gone", () => {
  const map = new BriefMap<number, string>();
  for (let key = 0; key < 3000; key++) {
    map.set(key, `v${key}`);
    if (key % 1000 !== 7) expect([map.delete(key), map.delete(key)]).toEqual([true, false]);
  }
  expect([map.size, map.get(7), map.has(8), ...map.values()]).toEqual([3, "v7", false, "v7", "v1007", "v2007"]);
});

test("a walk leaves out what goes meanwhile, also when the table is renewed", () => {
  const map = new BriefMap<number, number>();
  for (let key = 0; key < 1000; key++) map.set(key, key);
  const seen = [];
  for (const value of map.values()) {
    seen.push(value);
    for (let key = 1; key < 999; key++) map.delete(key);
  }
  expect(seen).toEqual([0, 999]);
});
