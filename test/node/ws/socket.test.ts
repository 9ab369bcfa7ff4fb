import { once } from "node:events";
import { createServer } from "node:http";
import { Socket } from "node:net";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Sender, WebSocket, WebSocketServer } from "ws";
import { clock } from "../../../node/runtime.js";
import { MessageReader } from "../../../node/ws/reader.js";
import { WS_OPTIONS, WsSocket } from "../../../node/ws/socket.js";
import { MAX_MESSAGE_BYTES } from "../../../protocol/frames.js";
import { MAX_LINK_WINDOW } from "../../../protocol/link-window.js";

class Recorder extends MessageReader {
  events = [];
  message = (bytes) => this.events.push(`message ${Buffer.from(bytes).toString("base64")}`);
  control = (frame) => this.events.push(`control ${frame.toString("base64")}`);
  text = () => this.events.push("text");
  broke = (code) => this.events.push(code);
}

const pattern = (size) => Buffer.from(Uint8Array.from({ length: size }, (_, at) => at * 7 + (at >> 8)));
const frame = (data, options) =>
  Buffer.concat(Sender.frame(data, { fin: true, opcode: 2, mask: true, readOnly: true, ...options }));
const SIZES = [0, 1, 125, 126, 255, 256, 2048, 2049, 65_535, 65_536, 70_001];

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
          if (pings) expected.push(`control ${ping.toString("base64")}`);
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

test.each(["client", "server"])("as a %s, it trades messages, pings and a close with plain ws", async (side) => {
  const http = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void http.close());
  await once(http, "listening");
  const echo = (ws, stream) => {
    const socket = new WsSocket(ws, side);
    socket.takeOver(stream);
    socket.recipient = { receive: (bytes) => socket.send(bytes.slice()) };
  };
  const server = new WebSocketServer({ ...WS_OPTIONS, server: http });
  const client = new WebSocket(`ws://127.0.0.1:${http.address().port}`, WS_OPTIONS);
  if (side === "server") server.on("connection", (ws, request) => echo(ws, request.socket));
  else client.on("upgrade", (response) => client.on("open", () => echo(client, response.socket)));
  const [[accepted]] = await Promise.all([once(server, "connection"), once(client, "open")]);
  const plain = side === "server" ? client : accepted;

  for (const size of [...SIZES, MAX_MESSAGE_BYTES]) {
    plain.send(pattern(size));
    expect((await once(plain, "message"))[0].equals(pattern(size))).toBe(true);
  }
  plain.ping("there?");
  expect(String((await once(plain, "pong"))[0])).toBe("there?");
  plain.close(4000);
  expect((await once(plain, "close"))[0]).toBe(4000);
});

// A real socket shows its worst backlog only now and then, on a fast link between busy processes.
test.each([
  ["is kept with a window being written and another behind it", 2 * (MAX_LINK_WINDOW + MAX_MESSAGE_BYTES), 0],
  ["is ended when the other side has confirmed what it never read", 3 * MAX_LINK_WINDOW, 1],
])("a socket %s", (_, backlog, ends) => {
  const ws = { OPEN: 1, readyState: 1, terminate: vi.fn() };
  const stream = new PassThrough({ write() {} }).on("data", () => {});
  stream.write(Buffer.allocUnsafe(backlog));
  const socket = new WsSocket(ws, "server");
  socket.takeOver(stream);
  socket.send(new Uint8Array(16));
  expect(ws.terminate).toHaveBeenCalledTimes(ends);
  expect(stream.writableLength > backlog).toBe(ends === 0);
});

test("a socket's large chunk is freed after the tick, and a chunk that shares its buffer is not", async () => {
  const socket = new WsSocket({}, "client");
  socket.takeOver(new Socket().on("data", () => {}));
  const sizes = [];
  socket.recipient = { receive: (bytes) => clock.defer(() => sizes.push(bytes.length)) };
  const own = new Uint8Array(frame(pattern(40_000), { mask: false }));
  const shared = new Uint8Array([0, ...own]).subarray(1);
  socket.read(own);
  socket.read(shared);
  await new Promise((resolve) => clock.next(resolve));
  expect([sizes, own.length, shared.length]).toEqual([[40_000, 40_000], 0, 40_004]);
});
