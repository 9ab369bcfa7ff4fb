// MCP over Streamable HTTP, at /rooms/<room>/mcp and /rooms/<room>/mcp/<toolkit>.
import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isLegacyRequest } from "@modelcontextprotocol/server";
import { MAX_NAME_LENGTH } from "../../../protocol/messages.js";
import { TOOLKIT_NAME } from "../../../protocol/names.js";
import { isToolError, type Participant } from "../../index.js";
import { bearerToken } from "../bearer.js";
import { type CorsRules, handleCors } from "../cors.js";
import type { CreateGateway, Gateway, Site, Visit } from "../gateway.js";
import type { Access } from "./access.js";
import { asksForMetadata, challenge, metadata } from "./authorization.js";
import { BodyReader, Refusal, respond, webRequest } from "./exchange.js";
import { COLLECTED_BYTES, OPEN_REQUESTS, Quota } from "./limits.js";
import { Rounds } from "./rounds.js";
import { requestIds } from "./session-transport.js";
import { Sessions } from "./sessions.js";
import { serveStateless } from "./stateless.js";
import { type Scope, toolsIn } from "./tools.js";

const CORS: CorsRules = {
  methods: ["GET", "POST", "DELETE"],
  exposed: ["Mcp-Session-Id", "WWW-Authenticate", "Retry-After"],
};

/** How others see a client whose token has no name. */
const NAME = "mcp";

export const createGateway: CreateGateway = (site) => new McpGateway(site);

/** What lasts as long as one response. */
interface Exchange {
  readonly request: IncomingMessage;
  readonly visit: Visit;
  readonly ending: AbortController;
  readonly undo: (() => void)[];
}

class McpGateway implements Gateway {
  readonly #site: Site;
  readonly #rounds = new Rounds();
  readonly #sessions = new Sessions(this.#rounds);
  readonly #bodies = new BodyReader();
  readonly #quota = new Quota(OPEN_REQUESTS);
  readonly #collected = new Quota(COLLECTED_BYTES);
  readonly #responses = new Set<ServerResponse>();

  constructor(site: Site) {
    this.#site = site;
  }

  async request(request: IncomingMessage, response: ServerResponse, visit: Visit): Promise<void> {
    if (response.destroyed || handleCors(request, response, CORS)) return;
    const exchange: Exchange = { request, visit, ending: new AbortController(), undo: [] };
    const { ending, undo } = exchange;
    response.once("close", () => ending.abort());
    this.#responses.add(response);
    try {
      const answer = await this.#answer(exchange).catch((error: unknown) => refusalFor(error).response);
      await respond(answer, response, ending.signal);
    } finally {
      this.#responses.delete(response);
      ending.abort();
      for (const each of undo) each();
    }
  }

  async close(): Promise<void> {
    for (const response of this.#responses) response.destroy();
    this.#sessions.close();
    this.#rounds.close();
  }

  async #answer(exchange: Exchange): Promise<Response> {
    const { request, visit, ending, undo } = exchange;
    const { method = "" } = request;
    const scope = scopeOf(visit);
    if (asksForMetadata(request)) return metadata(request, this.#site);
    if (!CORS.methods.includes(method))
      throw new Refusal(405, "Method not allowed.", { allow: CORS.methods.join(", ") });
    // Before the body, so that a stranger cannot make the server hold one.
    const access = await this.#admit(exchange, scope);
    const body = method === "POST" ? await this.#bodies.read(request) : undefined;
    // Cancellations and answers count for nothing, as they are what makes room.
    const giveBack = this.#quota.take(access.bearer, method === "GET" ? 1 : requestIds(body).length);
    if (!giveBack) {
      const message = `Too many requests are open: ${OPEN_REQUESTS.perOwner} for one subject, ${OPEN_REQUESTS.total} in all.`;
      throw new Refusal(429, message, { "retry-after": "1" });
    }
    undo.push(giveBack);
    if (ending.signal.aborted) throw new Refusal(503, "The request has ended.");
    const web = webRequest(request, ending.signal);
    // A request's signal follows the one that it was given only for as long as the request is kept.
    undo.push(() => web);
    if (await isLegacyRequest(web, body)) return this.#sessions.serve(web, body, access);
    return serveStateless(web, body, access, this.#rounds);
  }

  async #admit({ request, visit, ending, undo }: Exchange, scope: Scope): Promise<Access> {
    const token = bearerToken(request);
    if (this.#site.keyed && token === undefined) throw challenge(request, this.#site, undefined);
    const { room, release } = await visit.borrow(token, NAME).catch((error: unknown) => {
      throw isToolError(error) && error.code === "denied" ? challenge(request, this.#site, reasonIn(error)) : error;
    });
    undo.push(release);
    // An event stream ends with its token, and the client comes back with the next. A call ends with an error of its own.
    const isListening = request.method === "GET" || request.headers["mcp-method"] === "subscriptions/listen";
    if (isListening) undo.push(room.on("status", (status) => status === "closed" && ending.abort()));
    const bearer = JSON.stringify([visit.room, ...identityOf(room.self, token)]);
    return {
      bearer,
      owner: bearer + JSON.stringify(scope),
      tools: await toolsIn(room, scope),
      borrow: () => visit.borrow(token, NAME),
      hold: (bytes) => this.#collected.take(bearer, bytes),
    };
  }
}

/** A token that names nobody gets a new subject each time it joins, so it stands for itself. */
function identityOf({ id, subject }: Participant, token = ""): [kind: string, value: string] {
  return subject === id ? ["token", createHash("sha256").update(token).digest("hex")] : ["subject", subject];
}

function scopeOf({ rest: [toolkit], query }: Visit): Scope {
  if (toolkit !== undefined && !TOOLKIT_NAME.test(toolkit)) throw new Refusal(404, "That is no toolkit's name.");
  const to = query.get("to") ?? undefined;
  if (to === "" || (to?.length ?? 0) > MAX_NAME_LENGTH)
    throw new Refusal(400, "to must be a participant's name or id.");
  return { toolkit, to };
}

/** Without the address that the gateway joined by, which means nothing to a client. */
const reasonIn = ({ message }: Error): string => message.replace(/^Cannot join \S+ /, "");

function refusalFor(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (!isToolError(error)) throw error;
  if (error.code !== "overloaded" && error.code !== "unavailable") return new Refusal(400, reasonIn(error));
  const wait = Math.ceil((error.retryAfter ?? 1000) / 1000);
  return new Refusal(error.code === "overloaded" ? 429 : 503, reasonIn(error), { "retry-after": String(wait) });
}
