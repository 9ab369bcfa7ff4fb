// The HTTP gateway: a room's tools for curl and for any client without the SDK.
import type { IncomingMessage, ServerResponse } from "node:http";
import { isToolError, type Room, type RoomToolkit } from "../../index.js";
import { bearerToken } from "../bearer.js";
import { type CorsRules, handleCors } from "../cors.js";
import { findTool, freshToolkits } from "../find-tool.js";
import type { CreateGateway, Loan, Visit } from "../gateway.js";
import { Body, type Holdings } from "./body.js";
import { type Exchange, serveCall } from "./call.js";
import { Refusal } from "./errors.js";
import { describeRoom } from "./openapi.js";
import { readAddress } from "./options.js";
import { Reply } from "./reply.js";

const CORS: CorsRules = {
  methods: ["GET", "HEAD", "POST"],
  exposed: ["Content-Disposition", "Retry-After", "Toolroom-Headers", "Toolroom-Type", "WWW-Authenticate"],
};

/** JSON has no Infinity, and would write null. */
function writable<T extends { timeout?: number; idleTimeout?: number }>(tool: T): object {
  const limit = (time: number | undefined) => (time === Infinity ? "none" : time);
  return { ...tool, timeout: limit(tool.timeout), idleTimeout: limit(tool.idleTimeout) };
}

function listed({ host, tools, ...kit }: RoomToolkit, base: string): object {
  return {
    ...kit,
    host: { id: host.id, name: host.name, subject: host.subject, attributes: host.attributes },
    tools: tools.map((tool) => ({ ...writable(tool), path: `${base}/tools/${kit.name}.${tool.name}` })),
  };
}

async function borrow(request: IncomingMessage, visit: Visit, keyed: boolean): Promise<Loan> {
  const token = bearerToken(request);
  if (keyed && token === undefined)
    throw new Refusal("denied", "Send a token, as Authorization: Bearer <token>.", 401, {
      "www-authenticate": "Bearer",
    });
  try {
    return await visit.borrow(token, "http");
  } catch (error) {
    if (!isToolError(error) || error.code !== "denied" || !keyed) throw error;
    throw new Refusal("denied", error.message, 401, { "www-authenticate": 'Bearer error="invalid_token"' });
  }
}

export const createGateway: CreateGateway = ({ path, keyed }) => {
  const holdings: Holdings = { bytes: 0 };
  const serving = new Set<ServerResponse>();

  /** `rest` is `openapi.json`, or `tools` and perhaps a tool's name. */
  async function serve(room: Room, { room: roomName, rest }: Visit, exchange: Exchange): Promise<void> {
    const { request, reply } = exchange;
    const name = rest.slice(1).join("/");
    if (request.method === "POST") return serveCall(room, name, exchange);
    const base = `${path}/rooms/${encodeURIComponent(roomName)}`;
    const to = await readAddress(request, room);
    const toolkits = await freshToolkits(room, to);
    if (name) return reply.json({ ...writable(await findTool(room, name, to)), path: `${base}/tools/${name}` });
    if (rest[0] === "tools") return reply.json({ toolkits: toolkits.map((kit) => listed(kit, base)) });
    return reply.json(await describeRoom(roomName, base, keyed, toolkits));
  }

  return {
    async request(request, response, visit) {
      if (handleCors(request, response, CORS)) return;
      const reply = new Reply(request, response);
      const body = new Body(request, holdings);
      let loan: Loan | undefined;
      serving.add(response);
      try {
        const methods = CORS.methods.filter((method) => method !== "POST" || visit.rest.length > 1);
        if (!methods.includes(request.method ?? "")) {
          const message = "Call a tool with POST …/tools/<toolkit>.<tool>, and list them with GET …/tools.";
          throw new Refusal("invalid_input", message, 405, { allow: [...methods, "OPTIONS"].join(", ") });
        }
        loan = await borrow(request, visit, keyed);
        await serve(loan.room, visit, { request, query: visit.query, body, reply });
      } catch (error) {
        if (!isToolError(error)) throw error;
        body.release();
        await reply.fail(error);
      } finally {
        body.release();
        request.resume();
        loan?.release();
        serving.delete(response);
      }
    },
    async close() {
      for (const response of serving) response.destroy();
    },
  };
};
