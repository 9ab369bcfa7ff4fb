import { describe, expect, test } from "vitest";
import { engines, misjudged, NONE } from "./engines.js";

const formats = [
  ["date", ["2024-02-29", "2000-02-29"], ["1900-02-29", "2024-13-01", "2024-1-1", "2024-01-01\n"]],
  ["time", ["09:30:00.5Z", "15:59:60-08:00"], ["09:30:00", "24:00:00Z", "12:00:60Z"]],
  ["date-time", ["2025-01-31t09:30:00+01:00"], ["2025-01-31T09:30:00", "2025-01-31 09:30:00Z", "2025-01-31"]],
  ["duration", ["P1DT2H", "PT1.5S", "P2W", "PT1H2S"], ["P", "P1DT", "P1W2D", "1h"]],
  ["email", ["a.b+c@example.com", '"a b"@example.com', "a@[IPv6:::1]"], ["a", "a..b@c.d", "a@b_c.d", "é@a.b"]],
  ["idn-email", ["é@例え.jp"], ["é", "é@@a"]],
  ["hostname", ["localhost", "a-b.example"], ["", "-a.b", "a..b", `${"a".repeat(64)}.b`]],
  ["idn-hostname", ["例え.jp"], ["例 え.jp"]],
  ["ipv4", ["192.0.2.1"], ["256.0.0.1", "01.2.3.4", "1.2.3"]],
  ["ipv6", ["::", "2001:db8::1", "::ffff:192.0.2.1"], ["1::2::3", "1:2:3:4:5:6:7", "fe80::1%eth0", "192.0.2.1"]],
  ["uri", ["https://u:p@[::1]:80/a%20b?c#d", "urn:a:b"], ["/a", "https://a/b c", "https://a/%zz", "https://a:b/"]],
  ["uri-reference", ["", "../a?b", "//a"], ["a b", "#a#b", "1:a"]],
  ["iri", ["https://例え.jp/é"], ["/é"]],
  ["iri-reference", ["/é"], ["\\é"]],
  ["uri-template", ["/a/{b}{?c,d*}{e:3}"], ["/{a", "/{}", "/{a b}"]],
  ["uuid", ["3F2B8C1E-5a47-4d09-9c3e-7b1a2d4e6f80"], ["3f2b8c1e5a474d099c3e7b1a2d4e6f80"]],
  ["json-pointer", ["", "/a~1b/0"], ["a", "/~2"]],
  ["relative-json-pointer", ["0#", "12/a"], ["/a", "01/a"]],
  ["regex", ["^a\\-+$"], ["(", "(?i:a)"]],
];

describe.each(engines)("in $name", ({ validator }) => {
  test.each(formats)("the format %s", async (format, valid, invalid) => {
    expect(await misjudged(validator, { schema: { format }, valid: [...valid, 1], invalid })).toEqual(NONE);
  });

  // Anything worse than linear would not finish, and a repeated group would overflow the engine's stack.
  test.each(formats)("the format %s judges a megabyte made to cause backtracking", async (format) => {
    const check = await validator({ format });
    for (const start of ["", "P", "a://", "{", "00:00:00."]) {
      for (const unit of ["1", "a.", "@", "[", ":", "/~0"]) {
        expect(check(`${start}${unit.repeat(1_000_000 / unit.length)}~%{(`)?.[0].message).toMatch(/^must be/);
      }
    }
  });
});
