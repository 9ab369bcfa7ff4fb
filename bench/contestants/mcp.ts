// MCP has no relay, so the server runs the tools itself. It has no streams either: text goes as progress
// notifications, and bulk as one call for each chunk.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { Client as McpClient, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { fromJsonSchema, type JsonSchemaType, McpServer } from "@modelcontextprotocol/server";
import { bulkChunk, COUNT_SCHEMA, ORDER_SCHEMA, type Order, QUOTE_SCHEMA, quote, textChunk } from "../payloads.js";
import type { Client } from "./contestant.js";
import { listen } from "./listen.js";
import { WINDOW_CHUNKS } from "./paced.js";

const IDENTITY = { name: "shop", version: "1.0.0" };
const schema = <T>(json: object) => fromJsonSchema<T>(json as JsonSchemaType);

/** One lasting session, which spares the SDK a new server for each request. */
async function session(enableJsonResponse: boolean): Promise<NodeStreamableHTTPServerTransport> {
  const server = new McpServer(IDENTITY);
  const inputSchema = schema<{ count: number }>(COUNT_SCHEMA);
  const schemas = { inputSchema: schema<Order>(ORDER_SCHEMA), outputSchema: schema(QUOTE_SCHEMA) };
  server.registerTool("quote", schemas, (order) => ({ content: [], structuredContent: quote(order) }));
  server.registerTool("text", { inputSchema }, async ({ count }, { mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken ?? 0;
    for (let progress = 0; progress < count; progress++) {
      const params = { progressToken, progress, message: textChunk(progress) };
      await mcpReq.notify({ method: "notifications/progress", params });
    }
    return { content: [] };
  });
  server.registerTool("chunk", { inputSchema }, ({ count }) => {
    const blob = Buffer.from(bulkChunk(count)).toString("base64");
    return { content: [{ type: "resource", resource: { uri: `chunk:${count}`, blob } }] };
  });
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse });
  await server.connect(transport);
  return transport;
}

export async function serve(port: number): Promise<string> {
  // Plain JSON answers are the faster kind, but cannot carry progress.
  const [json, events] = await Promise.all([session(true), session(false)]);
  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) =>
    (request.url === "/json" ? json : events).handleRequest(request, response),
  );
  return `http://${await listen(server, port)}`;
}

async function open(url: string): Promise<McpClient> {
  const client = new McpClient(IDENTITY);
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  return client;
}

export async function join(url: string): Promise<Client> {
  const [json, events] = await Promise.all([open(`${url}/json`), open(`${url}/events`)]);
  async function fetchChunk(count: number): Promise<Uint8Array> {
    const [item] = (await json.callTool({ name: "chunk", arguments: { count } })).content;
    if (item?.type !== "resource" || !("blob" in item.resource)) throw new Error("The answer holds no bytes.");
    return Buffer.from(item.resource.blob, "base64");
  }
  return {
    quote: async (order) => (await json.callTool({ name: "quote", arguments: order })).structuredContent,
    async text(count, onChunk) {
      const request = { name: "text", arguments: { count } };
      await events.callTool(request, { onprogress: ({ message = "" }) => onChunk(message) });
    },
    async bulk(count, onChunk) {
      const ahead: Promise<Uint8Array>[] = [];
      for (let asked = 0, index = 0; index < count; index++) {
        while (asked < count && ahead.length < WINDOW_CHUNKS) ahead.push(fetchChunk(asked++));
        onChunk(await (ahead.shift() as Promise<Uint8Array>));
      }
    },
  };
}

// The SDK gives one signal to every request of a session, and Node prints a warning for each past 1,500.
process.removeAllListeners("warning");
