// The host hands the server a stub of its tools, and the server hands that stub on to each caller.
import { once } from "node:events";
import { createServer } from "node:http";
import { newWebSocketRpcSession, type RpcStub, RpcTarget } from "capnweb";
import { WebSocket, WebSocketServer } from "ws";
import { bulkChunk, type Order, type Quote, quote, textChunk } from "../payloads.js";
import type { Client } from "./contestant.js";
import { listen } from "./listen.js";

// Cap'n Web reads constants from the global, which Node 20 lacks.
Object.assign(globalThis, { WebSocket });
const asStandard = (socket: WebSocket): globalThis.WebSocket => socket as unknown as globalThis.WebSocket;

function streamOf<Chunk>(count: number, make: (index: number) => Chunk): ReadableStream<Chunk> {
  let index = 0;
  return new ReadableStream({ pull: (stream) => (index < count ? stream.enqueue(make(index++)) : stream.close()) });
}

class Shop extends RpcTarget {
  quote(order: Order): Quote {
    return quote(order);
  }
  text(count: number): ReadableStream {
    return streamOf(count, textChunk);
  }
  bulk(count: number): ReadableStream {
    return streamOf(count, bulkChunk);
  }
}

class Hub extends RpcTarget {
  #shop: RpcStub<Shop> | undefined;
  register(shop: RpcStub<Shop>): void {
    this.#shop = shop.dup();
  }
  shop(): RpcStub<Shop> {
    if (!this.#shop) throw new Error("No host has registered.");
    return this.#shop.dup();
  }
  async stream(tool: "text" | "bulk", count: number): Promise<ReadableStream> {
    using shop = this.shop();
    // In Node 20 a stream that has arrived is of a subclass, and Cap'n Web sends on only the class itself.
    return Object.setPrototypeOf(await shop[tool](count), ReadableStream.prototype);
  }
}

export async function serve(port: number): Promise<string> {
  const server = createServer();
  const hub = new Hub();
  new WebSocketServer({ server }).on("connection", (socket) => newWebSocketRpcSession(asStandard(socket), hub));
  return `ws://${await listen(server, port)}`;
}

async function open(url: string): Promise<RpcStub<Hub>> {
  const socket = new WebSocket(url);
  await once(socket, "open");
  return newWebSocketRpcSession<Hub>(asStandard(socket));
}

export async function host(url: string): Promise<void> {
  await (await open(url)).register(new Shop());
}

async function read<Chunk>(stream: ReadableStream, onChunk: (chunk: Chunk) => void): Promise<void> {
  const reader = stream.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) onChunk(next.value);
}

export async function join(url: string): Promise<Client> {
  const hub = await open(url);
  const shop = await hub.shop();
  return {
    quote: (order) => shop.quote(order),
    text: async (count, onChunk) => read(await hub.stream("text", count), onChunk),
    bulk: async (count, onChunk) => read(await hub.stream("bulk", count), onChunk),
  };
}
