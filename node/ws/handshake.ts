// The opening handshake (RFC 6455, 4), with no extension.
import { createHash, randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";

const VERSION = "13";
const SALT = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
/** Sixteen bytes in base64. */
const KEY = /^[+/\dA-Za-z]{22}==$/;
const TOKEN = /^[!#$%&'*+.^`|~\w-]+$/;

const proofOf = (key: string): string => createHash("sha1").update(`${key}${SALT}`).digest("base64");
const namesWebSocket = ({ headers }: IncomingMessage): boolean => headers.upgrade?.toLowerCase() === "websocket";

export interface Offer {
  readonly headers: Record<string, string>;
  /** Why a response of status 101 does not accept this offer, if so. */
  faultIn(response: IncomingMessage): string | undefined;
}

export function offer(protocol: string): Offer {
  const key = randomBytes(16).toString("base64");
  return {
    headers: {
      Connection: "Upgrade",
      Upgrade: "websocket",
      "Sec-WebSocket-Version": VERSION,
      "Sec-WebSocket-Key": key,
      "Sec-WebSocket-Protocol": protocol,
    },
    faultIn(response) {
      const { headers } = response;
      if (!namesWebSocket(response) || headers["sec-websocket-accept"] !== proofOf(key))
        return "its answer is no WebSocket handshake";
      if (headers["sec-websocket-extensions"] !== undefined) return "it chose an extension that was not offered";
      return headers["sec-websocket-protocol"] === protocol ? undefined : `it does not speak ${protocol}`;
    },
  };
}

export type Answer =
  | { readonly head: string; readonly protocol: string | undefined }
  | { readonly status: string; readonly fault: string; readonly headers?: Record<string, string> };

/** Accepts with the `wanted` subprotocol if it is offered, and otherwise with the first that is. */
export function answer(request: IncomingMessage, wanted: string): Answer {
  const { "sec-websocket-key": key = "", "sec-websocket-protocol": list } = request.headers;
  const offered = list?.split(",").map((name) => name.trim()) ?? [];
  const status = "400 Bad Request";
  if (request.method !== "GET")
    return { status: "405 Method Not Allowed", fault: "A WebSocket opens with GET.", headers: { Allow: "GET" } };
  if (!namesWebSocket(request)) return { status, fault: "Upgrade must be websocket." };
  if (!KEY.test(key)) return { status, fault: "Sec-WebSocket-Key must be 16 bytes in base64." };
  if (request.headers["sec-websocket-version"] !== VERSION)
    return {
      status,
      fault: `Sec-WebSocket-Version must be ${VERSION}.`,
      headers: { "Sec-WebSocket-Version": VERSION },
    };
  if (!offered.every((name) => TOKEN.test(name)))
    return { status, fault: "Sec-WebSocket-Protocol must be a list of names." };

  const protocol = offered.includes(wanted) ? wanted : offered[0];
  const lines = [
    "HTTP/1.1 101 Switching Protocols",
    "Upgrade: websocket",
    "Connection: Upgrade",
    `Sec-WebSocket-Accept: ${proofOf(key)}`,
    ...(protocol ? [`Sec-WebSocket-Protocol: ${protocol}`] : []),
  ];
  return { head: `${lines.join("\r\n")}\r\n\r\n`, protocol };
}
