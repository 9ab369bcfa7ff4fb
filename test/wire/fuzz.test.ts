// Vitest fails the run on an uncaught error or an unhandled rejection, and the stage on any fault that the server logs.
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { isToolError } from "toolroom";
import { expect, test } from "vitest";
import {
  ASK,
  FROM_HOST,
  INPUT_ENDS,
  jsonRecord,
  ON_BEHALF,
  READER_WAITS,
  REPEAT,
  record,
  STREAMS_INPUT,
  TAKES_STREAM,
} from "../support/raw-peer.js";
import { FUZZ_TIMEOUT, FUZZING, mutate, mutations } from "./mutations.js";
import { collect, RAW_KIT, stage } from "./stage.js";

const filePart = record("file", "abc", { name: "a", mimeType: "text/plain", offset: 0, size: 3 });
const CONTENTS = Buffer.concat([jsonRecord({ a: [1] }), filePart, record("link", '["n","urn:a"]')]);
const BARRIER = 2 ** 40;

/** Resolves when the server has handled all that `peer` has sent, or has dropped it. */
async function handled(peer) {
  peer.send({ type: "describe", number: BARRIER, envelope: { hash: "" } });
  await peer.next("description", { number: BARRIER }).catch(() => {});
}

test(
  "a server survives a peer's mutated requests",
  async () => {
    const { dial, bystander, unharmed } = await stage();
    await bystander.participants();
    const property = fc.asyncProperty(mutations, async (changes) => {
      const hello = { secret: randomUUID(), epoch: 1, window: 30_000, name: "a", attributes: "{}", token: "t" };
      const [first, ...rest] = mutate(
        [
          { type: "hello", envelope: hello },
          { type: "register", number: 1, envelope: { ...RAW_KIT, listed: true, pool: false } },
          { type: "watch", envelope: { key: "name:host", on: true } },
          { type: "ready", number: 2 },
          { type: "subscribe", number: 3, envelope: { topic: "calls", on: true } },
          { type: "attributes", number: 4, envelope: { attributes: '{"a":1}' } },
          { type: "describe", number: 5, envelope: { hash: "a.b" } },
          { type: "token", number: 6, envelope: { token: "t" } },
          { type: "register", number: 7, envelope: { ...RAW_KIT, name: "other" } },
          { type: "open", slot: 1, number: 1, name: "kit.add", flags: INPUT_ENDS, data: jsonRecord({ a: 1, b: 2 }) },
          { type: "unregister", number: 8, envelope: { name: "raw" } },
          { type: "sync", number: 9 },
        ],
        changes,
      );
      const peer = await dial();
      peer.send(first);
      if (first.type === "hello") await peer.next("welcome").catch(() => {});
      peer.send(...rest);
      await handled(peer);
      // Whatever it registered, the others can read.
      await bystander.toolkitsOf({ id: bystander.self.id });
      await unharmed();
      await peer.leave();
    });
    await fc.assert(property, FUZZING);
  },
  FUZZ_TIMEOUT,
);

test(
  "a host survives a caller's mutated calls and repeats, and lets go of them",
  async () => {
    const { caller, seen, unharmed, bystander } = await stage();
    void collect(bystander.observe());
    const property = fc.asyncProperty(mutations, mutations, async (before, after) => {
      let peer = await caller();
      const { slot } = peer;
      const envelope = { params: "{}", meta: '{"m":1}', forId: peer.self.id, within: true };
      const opens = [
        { number: 1, name: "kit.who", flags: INPUT_ENDS | ON_BEHALF, envelope, data: jsonRecord({}) },
        { number: 2, name: "kit.echo", flags: STREAMS_INPUT | TAKES_STREAM },
        { number: 3, name: "kit.endless", flags: INPUT_ENDS | TAKES_STREAM, data: jsonRecord({}), limit: 25_000 },
        { number: 4, name: "kit.hang", flags: INPUT_ENDS, data: jsonRecord({}) },
      ].map((open) => ({ type: "open", ...open }));
      const play = async (frames, changes) => {
        const mutated = mutate(
          frames.map((frame) => ({ slot, ...frame })),
          changes,
        );
        // In two halves, so that the host has answered the first when the second comes.
        for (const half of [mutated.slice(0, 6), mutated.slice(6)]) {
          peer.send(...half);
          await handled(peer);
          await unharmed();
        }
      };
      await play(
        [
          ...opens,
          { type: "chunk", number: 2, data: CONTENTS.subarray(0, 10) },
          { type: "chunk", number: 2, flags: ASK, offset: 10, data: CONTENTS.subarray(10, 30) },
          { type: "credit", number: 1, received: 5 },
          { type: "credit", number: 3, flags: READER_WAITS, received: 20_000, limit: 45_000 },
        ],
        before,
      );
      peer = await peer.again();
      await play(
        [
          ...opens.map((open) => ({ ...open, flags: open.flags | REPEAT, received: open.limit ? 22_000 : 0 })),
          { type: "resumed" },
          { type: "close", number: 2, offset: 30, data: CONTENTS.subarray(30) },
          { type: "credit", number: 3, received: 24_000, limit: 60_000 },
          { type: "done", number: 1 },
          { type: "cancel", number: 4, envelope: { code: "timeout" } },
        ],
        after,
      );
      peer = await peer.again();
      peer.send({ type: "resumed", slot });
      await peer.leave();
      await unharmed();
      expect(seen.aborted.length).toBe(seen.runs.length);
    });
    await fc.assert(property, FUZZING);
  },
  FUZZ_TIMEOUT,
);

test(
  "a caller survives a host's mutated answers, and each call ends",
  async () => {
    const { raw, join, unharmed } = await stage();
    const room = await join({ name: "caller" });
    const outcome = { code: "own", message: "No.", started: "yes", retryAfter: 1, data: "1", cause: { code: "inner" } };
    const property = fc.asyncProperty(mutations, async (changes) => {
      const peer = await raw({ toolkits: [RAW_KIT] });
      const options = { to: peer.self, onProgress() {} };
      const results = Promise.allSettled([
        room.call("raw.one", {}, options),
        room.call("raw.one", "x".repeat(40_000), options),
        collect(room.stream("raw.many", ReadableStream.from([1, 2]), options)),
      ]);
      const opens = [await peer.next("open"), await peer.next("open"), await peer.next("open")];
      const [small, large, many] = opens.map(({ slot, number }) => ({ slot, number, flags: FROM_HOST }));
      const answers = [
        { ...small, type: "status", envelope: { progress: true, done: 1, total: 2, message: "m", person: false } },
        { ...small, type: "close", data: jsonRecord({ a: 1 }) },
        { ...large, type: "credit", received: 16_000, limit: 30_000 },
        { ...many, type: "chunk", data: CONTENTS.subarray(0, 25) },
        { ...many, type: "chunk", flags: FROM_HOST | ASK, offset: 25, data: CONTENTS.subarray(25) },
        { ...large, type: "close", envelope: { ...outcome, issues: '[{"path":[],"message":"m"}]', again: "now" } },
        { ...many, type: "close", offset: CONTENTS.length },
      ];
      for (const frame of mutate(answers, changes)) peer.send(frame);
      await handled(peer);
      await (await raw({ ...peer.greeting, epoch: 2 })).leave();
      for (const { status, reason } of await results) expect(status === "fulfilled" || isToolError(reason)).toBe(true);
      expect(await room.call("kit.add", { a: 1, b: 1 })).toBe(2);
      await unharmed();
    });
    await fc.assert(property, FUZZING);
  },
  FUZZ_TIMEOUT,
);
