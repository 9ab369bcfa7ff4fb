// The requests of one session with a server over HTTP.
import type { FetchLike } from "@modelcontextprotocol/client";
import { createParser } from "eventsource-parser";
import { ToolError } from "../../index.js";
import type { Authorization } from "../credentials/keyring.js";
import type { Settings } from "./options.js";

/** Carries a request's label through the MCP client to the transport. It never leaves the process. */
export const LABEL = "x-toolroom-request";

export interface Traffic {
  readonly authorization: Authorization;
  /** The server has put a question on the reply to this request. */
  asked(label: string, id: unknown): void;
  overflowed(label: string, error: ToolError): void;
  /** A try to open the stream that carries the server's news. */
  listened(status: number | undefined): void;
}

export function fetchFor(settings: Settings, traffic: Traffic): FetchLike {
  return async (address, init) => {
    const url = new URL(address);
    const headers = new Headers(settings.headers);
    const { authorization } = traffic;
    for (const [name, value] of Object.entries(authorization.query)) url.searchParams.set(name, value);
    for (const [name, value] of Object.entries(authorization.headers)) headers.set(name, value);
    new Headers(init?.headers).forEach((value, name) => void headers.set(name, value));
    const label = headers.get(LABEL) ?? "";
    headers.delete(LABEL);
    let response: Response | undefined;
    try {
      response = await fetch(url, { ...init, headers });
    } finally {
      if (init?.method === "GET" && !init.signal?.aborted) traffic.listened(response?.status);
    }
    if (!response.body || response.status > 599) return response;
    const isEvents = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
    return new Response(response.body.pipeThrough(watch(label, isEvents, settings, traffic)), response);
  };
}

/** The client reads a body of any size, and does not say on which reply a question came. */
function watch(label: string, isEvents: boolean, { name, maxMessageBytes }: Settings, traffic: Traffic) {
  const decoder = new TextDecoder();
  let size = 0;
  let isInEvent = false;
  const parser = createParser({
    onComment() {
      if (!isInEvent) size = 0;
    },
    onEvent({ data }) {
      size = 0;
      isInEvent = false;
      if (!label || !/"elicitation\\?\/create"/.test(data)) return;
      try {
        const { method, id } = JSON.parse(data);
        if (method === "elicitation/create") traffic.asked(label, id);
      } catch {
        // The client skips it too.
      }
    },
  });
  return new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > maxMessageBytes) {
        const error = tooLarge(name, maxMessageBytes);
        traffic.overflowed(label, error);
        throw error;
      }
      if (isEvents) {
        const text = decoder.decode(chunk, { stream: true });
        isInEvent ||= text.includes("data:");
        parser.feed(text);
      }
      controller.enqueue(chunk);
    },
  });
}

export function tooLarge(name: string, limit: number): ToolError {
  return new ToolError("too_large", `The server of ${name} sent a message over maxMessageBytes (${limit} bytes).`);
}
