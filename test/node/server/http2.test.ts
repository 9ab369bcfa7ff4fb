// HTTP/2 on the server's own port. test/e2e/nginx.test.ts has it behind the proxy that it is for.
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { json, text } from "node:stream/consumers";
import { toolkit } from "toolroom";
import { expect, onTestFinished, test, vi } from "vitest";
import { acceptHttp2 } from "../../../node/server/routing/http2.js";
import { startServer } from "../../support/server.js";
import { uploadReader } from "../../support/upload.js";

function send(url, headers) {
  const session = http2.connect(url).on("error", () => {});
  onTestFinished(() => session.destroy());
  return session.request({ ":method": "POST", ...headers }).on("error", () => {});
}

function frame(type, flags, id, body = Buffer.of()) {
  return Buffer.concat([Buffer.of(0, 0, body.length, type, flags, 0, 0, 0, id), body]);
}

function headersFrame(id, path) {
  const fields = Object.entries({ ":method": "POST", ":scheme": "http", ":authority": "localhost", ":path": path });
  const literal = (text) => [text.length, ...Buffer.from(text)];
  return frame(1, 4, id, Buffer.from(fields.flatMap(([name, value]) => [0, ...literal(name), ...literal(value)])));
}

const resetFrame = (id) => frame(3, 0, id, Buffer.of(0, 0, 0, http2.constants.NGHTTP2_INTERNAL_ERROR));

/** Writes the frames at once, and never closes its own half. */
function sendFrames(port, ...frames) {
  const socket = net.connect({ port, host: "127.0.0.1", allowHalfOpen: true }).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(Buffer.concat([Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), frame(4, 0, 0), ...frames]));
  return socket.resume();
}

test("a client that resets a second stream does not end the process", async () => {
  const { server } = await startServer();
  const frames = [1, 3].flatMap((id) => [headersFrame(id, "/healthz"), resetFrame(id)]);
  const uncaught = vi.fn();
  process.on("uncaughtExceptionMonitor", uncaught);
  onTestFinished(() => void process.off("uncaughtExceptionMonitor", uncaught));
  await once(sendFrames(new URL(server.url).port, ...frames), "end");
  expect((await fetch(`${server.url.replace("ws", "http")}/healthz`)).status).toBe(200);
  expect(uncaught).not.toHaveBeenCalled();
});

test("a request passes the usual checks with its own address, and ends at a reset or the server's close", async () => {
  const addresses = new Set();
  function clientAddress({ socket }) {
    addresses.add(socket.remoteAddress);
    return socket.remoteAddress;
  }
  const { server, join, token } = await startServer({ clientAddress });
  const { read, begun, ended } = uploadReader();
  await (await join({ host: ["k"] })).host(toolkit({ name: "k", tools: { read } }));
  const [url, path] = [server.url.replace("ws", "http"), { ":path": "/rooms/demo/tools/k.read" }];
  const authorization = `Bearer ${await token({ call: ["*"] })}`;

  expect(await json(send(url, path).end("x"))).toMatchObject({ error: { code: "denied" } });
  const upload = send(url, { ...path, authorization });
  upload.write("x");
  await begun;
  upload.destroy();
  expect(await ended).toBe("cancelled");
  expect([...addresses]).toEqual(["127.0.0.1"]);

  const open = send(url, { ...path, authorization }).resume();
  await once(open.session, "remoteSettings");
  await Promise.all([new Promise((resolve) => open.on("close", resolve)), server.close()]);
});

test("the timeout for headers ends a connection without a request, and spares a long request", async () => {
  const timeouts = { headersTimeout: 500, requestTimeout: 0, connectionsCheckingInterval: 50 };
  const server = http.createServer(timeouts, (request, response) => request.pipe(response));
  acceptHttp2(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const long = send(`http://127.0.0.1:${port}`, {});
  long.write("one");
  await once(long, "response");

  const silent = net.connect(port, "127.0.0.1");
  silent.write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
  await once(silent.resume(), "close");
  // A malformed request counts as none.
  sendFrames(port, headersFrame(1, "/a\tb"));
  const [refused] = await once(server, "connection");
  await new Promise((resolve) => refused.on("close", resolve));
  expect(await text(long.end(", two"))).toBe("one, two");
  expect(await text(net.connect(port, "127.0.0.1").end("nonsense\r\n\r\n"))).toMatch(/^HTTP\/1.1 400/);
});
