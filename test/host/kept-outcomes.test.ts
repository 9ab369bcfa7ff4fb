import { expect, test } from "vitest";
import { KeptOutcomes } from "../../src/host/kept-outcomes.js";
import { manualClock } from "../protocol/arbitraries.js";

test("the oldest answers go for bytes and the oldest keys for their number, and a key that is kept anew is young", () => {
  const rules = { clock: manualClock(), limits: { maxKeys: 3, maxKeptBytes: 10 } };
  const outcomes = new KeptOutcomes();
  const keep = (id, data, ttl = 100) => outcomes.keep(id, { input: id, answer: { content: { data } } }, ttl, rules);
  const show = (kept) => (kept ? (kept.answer?.content.data ?? "key") : "none");
  const kept = () => [..."abcd"].map((id) => show(outcomes.get(id, rules))).join(" ");

  keep("a", "1111", 10);
  keep("b", "2222");
  rules.clock.time += 10;
  expect(kept()).toBe("none 2222 none none");
  keep("a", "3333");
  keep("c", "4444");
  expect(kept()).toBe("3333 key 4444 none");
  keep("d", "far too large");
  expect([kept(), outcomes.size]).toEqual(["3333 none 4444 key", 3]);
});
