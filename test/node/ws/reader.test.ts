import fc from "fast-check";
import { expect, test } from "vitest";
import { MessageReader } from "../../../node/ws/reader.js";
import { MAX_MESSAGE_BYTES } from "../../../protocol/frames.js";
import { frame, pattern, SIZES } from "./frames.js";

class Recorder extends MessageReader {
  events = [];
  message = (bytes) => this.events.push(`message ${Buffer.from(bytes).toString("base64")}`);
  partial = () => {};
  control = (opcode, payload) => this.events.push(`control ${opcode} ${Buffer.from(payload).toString("base64")}`);
  text = () => this.events.push("text");
  broke = (code) => this.events.push(code);
}

test("the reader gives the messages that ws framed, however they are fragmented and cut", () => {
  const messages = fc.array(fc.array(fc.constantFrom(...SIZES), { minLength: 1, maxLength: 4 }), { maxLength: 4 });
  const cuts = fc.array(fc.constantFrom(1, 2, 3, 7, 130, 5000, 65_536), { maxLength: 40 });
  const source = pattern(MAX_MESSAGE_BYTES);
  fc.assert(
    fc.property(messages, cuts, fc.boolean(), fc.boolean(), (messages, cuts, mask, pings) => {
      const frames = [];
      const expected = [];
      for (const sizes of messages) {
        let at = 0;
        for (const [index, size] of sizes.entries()) {
          const ping = frame(source.subarray(0, size % 126), { mask, opcode: 9 });
          if (pings) frames.push(ping);
          if (pings) expected.push(`control 9 ${source.subarray(0, size % 126).toString("base64")}`);
          const options = { mask, opcode: index === 0 ? 2 : 0, fin: index === sizes.length - 1 };
          frames.push(frame(source.subarray(at, at + size), options));
          at += size;
        }
        expected.push(`message ${source.subarray(0, at).toString("base64")}`);
      }
      const reader = new Recorder(mask);
      let rest = Buffer.concat(frames);
      for (const cut of [...cuts, Infinity]) {
        reader.read(rest.subarray(0, cut));
        rest = rest.subarray(cut);
      }
      expect(reader.events).toEqual(expected);
    }),
    { seed: 1, numRuns: 200 },
  );
});

const small = pattern(4);
test.each([
  ["text", [frame(small, { opcode: 1 })], "text"],
  ["a frame without its mask", [frame(small, { mask: false })], 1002],
  ["a reserved bit", [frame(small, { rsv1: true })], 1002],
  ["an unknown opcode", [frame(small, { opcode: 11 })], 1002],
  ["a continuation of nothing", [frame(small, { opcode: 0 })], 1002],
  ["a message inside a message", [frame(pattern(0), { fin: false }), frame(small)], 1002],
  ["a fragmented ping", [frame(small, { opcode: 9, fin: false })], 1002],
  ["a long ping", [frame(pattern(126), { opcode: 9 })], 1002],
  ["a header that announces too much", [Buffer.from("82ff000000010000000001020304", "hex")], 1009],
  ["fragments of too much", [frame(pattern(MAX_MESSAGE_BYTES), { fin: false }), frame(small, { opcode: 0 })], 1009],
])("the reader stops at %s", (_, frames, event) => {
  const reader = new Recorder(true);
  for (const bytes of [...frames, frame(small)]) reader.read(bytes);
  expect(reader.events).toEqual([event]);
});

test.each([0, 100, 4095, 4096, 70_001])("a message of %i bytes outlasts the lent chunk that it came in", (size) => {
  const reader = new Recorder(false);
  const messages = [];
  reader.message = (bytes) => messages.push(bytes);
  const chunk = frame(pattern(size), { mask: false });
  reader.read(chunk, true);
  chunk.fill(255);
  expect(messages.map((bytes) => pattern(size).equals(bytes))).toEqual([true]);
});
