// The server behind a real nginx with deploy/nginx.conf.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { binary, content, stream, ToolError, tool, toolkit } from "toolroom";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { startCluster } from "../support/cluster.js";
import { startNginx } from "../support/nginx.js";
import { startServer } from "../support/server.js";
import { uploadReader } from "../support/upload.js";

const PIECE = randomBytes(1 << 20);
/** More than the sockets and the call's credit hold together. */
const UPLOAD = Array(40).fill(PIECE);
const SIZE = UPLOAD.length * PIECE.length;
const LABEL = { note: "é".repeat(4000) };

const tools = {
  copy: tool({ input: stream("binary"), output: stream("binary"), run: (items) => items }),
  echo: tool({ input: stream("text"), output: stream("text"), run: (items) => items }),
  count: tool({
    input: stream("binary"),
    async run(items, ctx) {
      let done = 0;
      for await (const { data } of items) {
        if (done === 0) ctx.progress({ done });
        // Once, so that the server falls behind after the progress has gone out.
        if (done === 0) await sleep(200);
        done += data.length;
      }
      return done;
    },
  }),
  breaks: tool({
    input: stream("binary"),
    output: stream("binary"),
    async *run(items) {
      for await (const item of items) {
        if (item.data.length > 1) throw new ToolError("failed", "Broken.");
        yield item;
      }
    },
  }),
  labelled: tool({ output: content("binary"), run: () => binary(new Uint8Array(1), LABEL) }),
};

/** nginx is in front of `entry`, and the tools are hosted at `owner`. */
async function setUp(owner?, entry = owner) {
  if (!owner) entry = owner = await startServer();
  await (await owner.join({ host: ["k"] })).host(toolkit({ name: "k", tools }));
  const nginx = await startNginx(entry.server.url);
  const token = await owner.token({ call: ["*"] });
  function post(name, headers = {}) {
    const request = https.request(`https://${nginx.host}/rooms/demo/tools/${name}`, {
      method: "POST",
      ca: nginx.ca,
      agent: false,
      maxHeaderSize: 65_536,
      headers: { authorization: `Bearer ${token}`, connection: "keep-alive", ...headers },
    });
    onTestFinished(() => void request.destroy());
    const response = once(request, "response").then(([first]) => first as IncomingMessage);
    return { request: request.on("error", () => {}), response };
  }
  function upload(name, headers = {}) {
    const { request, response } = post(name, { "content-type": "application/octet-stream", ...headers });
    Readable.from(UPLOAD).pipe(request);
    return response;
  }
  return { ...owner, nginx, post, upload };
}

describe.each([
  ["a length", { "content-length": SIZE }],
  ["no length", {}],
])("a large upload with %s gets through", (_, headers) => {
  test("to a tool that answers meanwhile", async () => {
    const { upload } = await setUp();
    expect((await buffer(await upload("k.copy", headers))).equals(Buffer.concat(UPLOAD))).toBe(true);
  });

  test("to a tool that reports progress", async () => {
    const { upload } = await setUp();
    const events = await text(await upload("k.count", { ...headers, accept: "text/event-stream" }));
    expect(events.replace(": alive\n\n", "")).toBe(
      `event: progress\ndata: {"done":0}\n\ndata: ${SIZE}\n\nevent: end\ndata: {}\n\n`,
    );
  });
});

test("a live body is answered while it goes on", async () => {
  const { request, response } = (await setUp()).post("k.echo", { "content-type": "text/plain" });
  request.write("one");
  const events = (await response).setEncoding("utf8")[Symbol.asyncIterator]();
  expect((await events.next()).value).toBe('data: "one"\n\n');
  request.write("two");
  expect((await events.next()).value).toBe('data: "two"\n\n');
});

test("an upload that is answered while it is slow may then outrun its tool", async () => {
  const headers = { "content-type": "application/octet-stream", accept: "text/event-stream" };
  const { request, response } = (await setUp()).post("k.count", headers);
  request.write("x");
  const events = await response;
  Readable.from(UPLOAD).pipe(request);
  expect(await text(events)).toContain(`data: ${SIZE + 1}\n\nevent: end`);
});

test("a large upload is answered before it ends", async () => {
  const { request, response } = (await setUp()).post("k.copy", { "content-length": SIZE });
  request.write(PIECE);
  const [first] = await once(await response, "data");
  expect(first.equals(PIECE.subarray(0, first.length))).toBe(true);
});

test("a client that reads only after it has sent can have the answer held", async () => {
  const { request, response } = (await setUp()).post("k.copy", { "toolroom-duplex": "half" });
  Readable.from(UPLOAD).pipe(request);
  await once(request, "finish");
  expect((await buffer(await response)).length).toBe(SIZE);
});

test("an upload or an answer that breaks off does not look whole", async () => {
  const { post, join } = await setUp();
  const broken = post("k.breaks");
  broken.request.write("x");
  const answer = buffer(await broken.response);
  broken.request.write("yz");
  await expect(answer).rejects.toThrow("aborted");

  const { read, begun, ended } = uploadReader();
  await (await join({ host: ["j"] })).host(toolkit({ name: "j", tools: { read } }));
  const { request, response } = post("j.read");
  response.catch(() => {});
  request.write("x");
  await begun;
  request.destroy();
  expect(await ended).toBe("cancelled");
});

test("a large upload that is refused gets the refusal", async () => {
  const { upload } = await setUp();
  for (let tries = 0; tries < 10; tries++) {
    const response = await upload("k.copy", { "content-length": SIZE, authorization: "Bearer wrong" });
    expect(response.statusCode).toBe(401);
    response.destroy();
  }
});

test("the longest token and the longest headers pass, also on to another node, as does an upload", async () => {
  const { nodes } = await startCluster();
  const { nginx, post, upload, token } = await setUp(nodes[0], nodes[1]);
  const long = await token({ call: ["k.*", ...Array.from({ length: 94 }, (_, at) => `k.${at}${"*".repeat(250)}`)] });
  expect(long.length).toBeGreaterThan(32_000);

  const { request, response } = post("k.labelled", { authorization: `Bearer ${long}` });
  request.end();
  expect(JSON.parse((await response).headers["toolroom-headers"])).toEqual(LABEL);
  const chunked = post("k.labelled", { authorization: `Bearer ${long}`, "transfer-encoding": "chunked" });
  chunked.request.end();
  expect(JSON.parse((await chunked.response).headers["toolroom-headers"])).toEqual(LABEL);
  for (const [query, protocols] of [
    [`?token=${long}`, []],
    ["", [`meshagent-room.${long}`]],
  ]) {
    const options = { ca: nginx.ca, maxHeaderSize: 65_536 };
    const socket = new WebSocket(`wss://${nginx.host}/meshagent/rooms/demo${query}`, protocols, options);
    await once(socket, "open");
    socket.terminate();
  }
  expect((await buffer(await upload("k.copy", { "content-length": SIZE }))).length).toBe(SIZE);
});

test("no token is logged, whether its request is served or no node answers", async () => {
  const { server, token } = await startServer();
  const [nginx, given] = [await startNginx(server.url), await token()];
  const url = `wss://${nginx.host}/meshagent/rooms/demo?token=${given}`;
  const dial = () => new WebSocket(url, { ca: nginx.ca, headers: { referer: url } });
  const socket = dial();
  await once(socket, "open");
  socket.terminate();
  await server.close();
  await expect(once(dial(), "open")).rejects.toThrow("502");

  const { access, errors } = await nginx.stop();
  expect(access).toMatch(/"GET \/meshagent\/rooms\/demo" 101 /);
  expect(access).toMatch(/"GET \/meshagent\/rooms\/demo" 502 .* answers="502, 502, 502"/);
  expect(access + errors).not.toContain("eyJ");
});
