// The floor: the server passes each message between the host and the latest caller, and never looks inside.
import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocket, WebSocketServer } from "ws";
import { type Order, quote, textChunk } from "../payloads.js";
import type { Client } from "./contestant.js";
import { listen } from "./listen.js";
import { receivePaced, sendPaced } from "./paced.js";

type Request =
  { tool: "quote"; id: number; order: Order } | { tool: "text" | "bulk"; id: number; count: number } | { tool: "ack" };
type Reply = { id: number; result?: unknown; text?: string };

export async function serve(port: number): Promise<string> {
  const server = createServer();
  const ends: { host?: WebSocket; caller?: WebSocket } = {};
  new WebSocketServer({ server }).on("connection", (socket, request) => {
    const [self, other] = request.url === "/host" ? (["host", "caller"] as const) : (["caller", "host"] as const);
    ends[self] = socket;
    socket.on("message", (data, binary) => ends[other]?.send(data, { binary }));
  });
  return `ws://${await listen(server, port)}`;
}

export async function host(url: string): Promise<void> {
  const socket = new WebSocket(`${url}/host`);
  const reply = (message: Reply): void => socket.send(JSON.stringify(message));
  let onAck: (() => void) | undefined;
  socket.on("message", (data) => {
    const request: Request = JSON.parse(data.toString());
    if (request.tool === "ack") return onAck?.();
    const { id } = request;
    if (request.tool === "quote") return reply({ id, result: quote(request.order) });
    const end = (): void => reply({ id });
    if (request.tool === "bulk") {
      onAck = sendPaced(request.count, (bytes) => socket.send(bytes), end);
    } else {
      for (let index = 0; index < request.count; index++) reply({ id, text: textChunk(index) });
      end();
    }
  });
  await once(socket, "open");
}

export async function join(url: string): Promise<Client> {
  const socket = new WebSocket(url);
  const waiting = new Map<number, (result: unknown) => void>();
  let lastId = 0;
  let onText: ((text: string) => void) | undefined;
  let onBytes: ((bytes: Uint8Array) => void) | undefined;
  socket.on("message", (data: Buffer, binary) => {
    if (binary) return onBytes?.(data);
    const { id, result, text }: Reply = JSON.parse(data.toString());
    if (text !== undefined) return onText?.(text);
    waiting.get(id)?.(result);
    waiting.delete(id);
  });
  const send = (request: Request): void => socket.send(JSON.stringify(request));
  const ask = (request: Request & { id: number }): Promise<unknown> =>
    new Promise((resolve) => {
      waiting.set(request.id, resolve);
      send(request);
    });
  await once(socket, "open");
  return {
    quote: (order) => ask({ tool: "quote", id: ++lastId, order }),
    async text(count, onChunk) {
      onText = onChunk;
      await ask({ tool: "text", id: ++lastId, count });
    },
    async bulk(count, onChunk) {
      onBytes = receivePaced(onChunk, () => send({ tool: "ack" }));
      await ask({ tool: "bulk", id: ++lastId, count });
    },
  };
}
