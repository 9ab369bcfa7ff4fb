// A participant's end of the WebSocket. It opens the socket, and says in plain words why that failed. On a slow link
// the server's pings wait behind a long message, so the client also shows unasked that it is still reading that.
import type { Agent } from "node:http";
import type { Duplex } from "node:stream";
import { type ClientOptions, WebSocket } from "ws";
import type { Socket } from "../protocol/flow/link.js";
import { NO_BYTES } from "../protocol/primitives/bytes.js";
import { SUBPROTOCOL } from "../protocol/wire/frames.js";
import type { SocketEvents } from "../src/room/transport.js";
import { proxyFor, tunnel } from "./http/outgoing-proxy.js";
import { SHARED_READ } from "./shared-read.js";
import { type Recipient, WEBSOCKET_OPTIONS, WebSocketAdapter } from "./websocket.js";

export interface DialOptions {
  readonly headers?: Record<string, string>;
  readonly agent?: Agent;
}

/** How long the client reads parts of messages, without sending, before it sends an empty message as a sign of life. */
const SIGN_OF_LIFE_DELAY = 50;

const ADVICE: Record<string, string> = {
  ECONNREFUSED: "nothing is listening there. Start a server with `toolroom serve`, or check the port",
  ENOTFOUND: "there is no such host. Check the address",
  EPROTO: "it does not speak TLS. Try ws:// instead of wss://",
};

type Failure = [reason: string, denied?: boolean];

function explainStatus(status: number | undefined): Failure {
  const denied = status === 401 || status === 403;
  const advice = denied ? "its allowed origins and the host name" : "that this is a toolroom server's address";
  return [`it answered HTTP ${status}. Check ${advice}`, denied];
}

function explainError({ code, message }: NodeJS.ErrnoException, upgraded: boolean): Failure {
  if (upgraded) return [`its answer is no WebSocket handshake for ${SUBPROTOCOL} (${message})`];
  return [ADVICE[code ?? ""] ?? (message || String(code))];
}

/** One socket to a server, from its request on. */
export class WebSocketClient implements Socket, Recipient {
  readonly #ws: WebSocket;
  readonly #events: SocketEvents;
  /** Set once it is open. */
  #socket: WebSocketAdapter | undefined;
  /** When it began to read without sending. */
  #silentSince: number | undefined;

  /** Throws for a header that HTTP cannot carry. */
  constructor(url: string, { headers, agent }: DialOptions, events: SocketEvents) {
    const address = new URL(url);
    const proxy = agent ? undefined : proxyFor(address);
    const dialing = new AbortController();
    // Also for ws://, where Node's agent would ask the proxy to pass an upgrade on, which many do not.
    const route = proxy
      ? { createConnection: tunnel(proxy, address, dialing.signal) }
      : agent
        ? { agent }
        : { onread: SHARED_READ };
    const ws = new WebSocket(url, SUBPROTOCOL, { ...WEBSOCKET_OPTIONS, headers, ...route } as ClientOptions);
    if (proxy) ws.once("close", () => dialing.abort());
    this.#ws = ws;
    this.#events = events;
    let stream: Duplex | undefined;
    let failure: Failure | undefined;
    ws.once("upgrade", ({ socket }) => {
      stream = socket;
    });
    ws.once("unexpected-response", (_, { statusCode }) => {
      failure = explainStatus(statusCode);
      ws.terminate();
    });
    // Closing a socket that is still connecting comes here too, and would be an uncaught exception otherwise.
    ws.on("error", (error) => {
      failure ??= explainError(error, stream !== undefined);
    });
    ws.once("open", () => this.#open(new WebSocketAdapter(ws, stream, "client")));
    ws.once("close", () => this.#socket ?? events.close(...(failure ?? ["the connection was closed"])));
  }

  send(bytes: Uint8Array, release?: () => void): boolean {
    this.#silentSince = undefined;
    return this.#socket?.send(bytes, release) ?? true;
  }

  close(): void {
    if (this.#socket) this.#socket.close();
    else this.abort();
  }

  abort(): void {
    this.#ws.terminate();
  }

  receive(bytes: Uint8Array): void {
    this.#events.message(bytes);
  }

  receivePart(): void {
    this.#showLife();
    this.#events.message(NO_BYTES);
  }

  receiveText(): void {
    this.abort();
  }

  closed(): void {
    this.#events.close("the connection was closed");
  }

  #open(socket: WebSocketAdapter): void {
    this.#socket = socket;
    socket.deliverTo(this);
    this.#events.open();
  }

  #showLife(): void {
    const now = performance.now();
    this.#silentSince ??= now;
    if (now - this.#silentSince < SIGN_OF_LIFE_DELAY) return;
    this.#silentSince = now;
    this.#socket?.send(NO_BYTES);
  }
}
