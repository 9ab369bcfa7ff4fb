import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { person, toolkit } from "toolroom";
import { mcpToolkit } from "toolroom/toolkits";
import { onTestFinished } from "vitest";
import { openRoom } from "../../../support/room.js";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const real = (name) => path(`../../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

export const [EVERYTHING, FILESYSTEM, SCRIPTED] = [real("everything"), real("filesystem"), path("scripted-server.mjs")];
export const node = (...args) => ({ command: process.execPath, args });
export const text = (value) => ({ content: [{ type: "text", text: String(value) }] });

/** A toolkit named `up`, with the warnings that it gave. */
export async function load(options) {
  const warnings = [];
  const logger = { warn: (line) => warnings.push(line), error: (line) => warnings.push(line) };
  const kit = await mcpToolkit({ name: "up", logger, ...options });
  onTestFinished(() => kit.close());
  return { kit, warnings };
}

/** The same in a room. `join(name, ask)` adds a user, who answers questions with `ask`. */
export async function hosted(options) {
  const loaded = await load(options);
  const place = openRoom();
  await (await place.connect({ name: "host" })).host(loaded.kit);
  const join = async (name, ask?) => {
    const room = await place.connect({ name });
    if (ask) await room.host(toolkit(person, { approve: () => ({ approved: false }), ask }));
    await room.waitFor("up");
    return room;
  };
  return { ...loaded, join, room: await join("caller") };
}

export const namesIn = (room) =>
  room
    .toolkits()
    .find(({ name }) => name === "up")
    .tools.map(({ name }) => name);

/** A loopback server that can be stopped, and started again at the same port. */
export async function listen(handle) {
  const server = createServer(handle);
  const start = (port = 0) => once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => {
    const closed = once(server.close(), "close");
    server.closeAllConnections();
    return closed;
  };
  await start();
  const { port } = server.address();
  onTestFinished(async () => void (server.listening && (await stop())));
  return { url: `http://127.0.0.1:${port}/mcp`, stop, start: () => start(port) };
}

/** A server of 2025 with sessions, on the first official SDK. `tools` holds functions by name, and may change. */
export async function serve2025(tools, { forgotten = 404, news = true, sse = false, admit = (_request) => true } = {}) {
  const sessions = new Map();
  const seen = [];
  const open = async (transport) => {
    const server = new Server({ name: "old", version: "1" }, { capabilities: { tools: { listChanged: true } } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })),
    }));
    server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => tools[params.name](params.arguments, extra));
    await server.connect(transport);
    return { server, transport };
  };
  const http = await listen(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body });
    if (!admit(request)) return response.writeHead(401).end(`Unknown: ${headers.authorization?.slice(7)}`);
    if (sse) {
      if (url !== "/mcp") return [...sessions.values()].at(-1).transport.handlePostMessage(request, response, body);
      if (method !== "GET") return response.writeHead(405).end();
      const transport = new SSEServerTransport("/messages", response);
      return sessions.set(transport.sessionId, await open(transport));
    }
    if (method === "GET" && !news) return response.writeHead(405).end();
    let session = sessions.get(headers["mcp-session-id"]);
    if (body?.method === "initialize") {
      const id = randomUUID();
      const options = { sessionIdGenerator: () => id, onsessionclosed: () => void sessions.delete(id) };
      session = await open(new StreamableHTTPServerTransport(options));
      sessions.set(id, session);
    }
    if (!session) return response.writeHead(headers["mcp-session-id"] ? forgotten : 400).end("No valid session ID");
    await session.transport.handleRequest(request, response, body);
  });
  const announce = () => Promise.all([...sessions.values()].map(({ server }) => server.sendToolListChanged()));
  return { ...http, sessions, seen, announce };
}
