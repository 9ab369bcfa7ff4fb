// One HTTP request and its response, between Node and the web-standard objects that the SDK works with.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isJsonContentType } from "@modelcontextprotocol/server";
import { formatBytes, KiB } from "../../../protocol/limits.js";
import { after } from "../../../src/timers.js";
import { MAX_ARRIVING_BYTES, MAX_MESSAGE_BYTES, STALL_TIME } from "./limits.js";

/** Written a piece at a time, so that a slow reader of a large result is not taken for one that has stopped. */
const PIECE_BYTES = 64 * KiB;

const PARSE_ERROR = -32_700;
const SERVER_ERROR = -32_000;

/** A request that goes no further. */
export class Refusal extends Error {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly code: number;

  constructor(status: number, message: string, headers: Record<string, string> = {}, code = SERVER_ERROR) {
    super(message);
    this.status = status;
    this.headers = headers;
    this.code = code;
  }

  get response(): Response {
    const { status, headers, code, message } = this;
    return Response.json({ jsonrpc: "2.0", error: { code, message }, id: null }, { status, headers });
  }
}

/** Reads request bodies, within a bound on each and on all together. */
export class BodyReader {
  #arriving = 0;

  async read(request: IncomingMessage): Promise<unknown> {
    if (!isJsonContentType(request.headers["content-type"]))
      throw new Refusal(415, "Content-Type must be application/json.");
    const tooLarge = (): Refusal => new Refusal(413, `A request holds at most ${formatBytes(MAX_MESSAGE_BYTES)}.`);
    if (Number(request.headers["content-length"]) > MAX_MESSAGE_BYTES) throw tooLarge();
    const chunks: Buffer[] = [];
    let bytes = 0;
    let cancelStall = after(STALL_TIME, () => request.destroy());
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false })) {
        cancelStall();
        cancelStall = after(STALL_TIME, () => request.destroy());
        chunks.push(chunk);
        bytes += chunk.length;
        this.#arriving += chunk.length;
        if (bytes > MAX_MESSAGE_BYTES) throw tooLarge();
        // Small requests still pass, so that uploads do not keep out a cancellation.
        if (this.#arriving > MAX_ARRIVING_BYTES && bytes > PIECE_BYTES) {
          throw new Refusal(503, "The server is receiving too many large requests.", { "retry-after": "1" });
        }
      }
      return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)));
    } catch (error) {
      throw error instanceof Refusal ? error : new Refusal(400, "The body is not JSON in UTF-8.", {}, PARSE_ERROR);
    } finally {
      cancelStall();
      this.#arriving -= bytes;
    }
  }
}

/** The request without its body, which the SDK is given parsed. */
export function webRequest(request: IncomingMessage, signal: AbortSignal): Request {
  const headers = Object.entries(request.headers).filter(([name]) => /^(accept|content-type|mcp-.*)$/.test(name));
  return new Request("http://gateway/", { method: request.method, headers: headers as [string, string][], signal });
}

/** Resolves when all is written, or when `signal` says that the client has left. One that stops reading is dropped. */
export async function respond(answer: Response, response: ServerResponse, signal: AbortSignal): Promise<void> {
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
  const reader = answer.body?.getReader();
  const cancel = (): void => void reader?.cancel().catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  for (let read = await reader?.read(); read?.value && !signal.aborted; read = await reader?.read()) {
    for (let at = 0; at < read.value.length && !signal.aborted; at += PIECE_BYTES) {
      if (response.write(read.value.subarray(at, at + PIECE_BYTES))) continue;
      const cancelStall = after(STALL_TIME, () => response.destroy());
      await once(response, "drain", { signal }).then(cancelStall, cancelStall);
    }
  }
  response.end();
}
