import type { Agent } from "node:http";
import { WebSocket } from "ws";
import { NO_BYTES } from "../protocol/bytes.js";
import { SUBPROTOCOL } from "../protocol/frames.js";
import type { ConnectOptions as CoreOptions, Room } from "../src/room/room.js";
import type { Transport } from "../src/runtime.js";
import { runtime } from "./runtime.js";
import { join } from "./tracing/join.js";
import { WS_OPTIONS, WsSocket } from "./ws/socket.js";

export interface ConnectOptions extends CoreOptions {
  /** Extra headers for the WebSocket request, as a proxy in front of the server may want. */
  headers?: Record<string, string>;
  /** An `http.Agent`, for an outgoing proxy or your own certificate authority. */
  agent?: object;
}

const ADVICE: Record<string, string> = {
  ECONNREFUSED: "nothing is listening there. Start a server with `toolroom serve`, or check the port",
  ENOTFOUND: "there is no such host. Check the address",
  EPROTO: "it does not speak TLS. Try ws:// instead of wss://",
};

export function transportFor({ headers, agent }: ConnectOptions): Transport {
  return {
    dial(url, events) {
      const ws = new WebSocket(url, SUBPROTOCOL, { ...WS_OPTIONS, headers, agent: agent as Agent });
      const socket = new WsSocket(ws, "client");
      // The server's pings wait behind the message, so both ends need another sign of life.
      const receivePart = (): void => {
        events.message(NO_BYTES);
        socket.send(NO_BYTES);
      };
      socket.recipient = { receive: events.message, receivePart, receiveText: () => ws.terminate() };
      let reason: string | undefined;
      let denied = false;
      ws.on("upgrade", (response) =>
        ws.on("open", () => {
          socket.takeOver(response.socket);
          events.open();
        }),
      );
      ws.on("unexpected-response", (_, { statusCode }) => {
        denied = statusCode === 401 || statusCode === 403;
        reason = `it answered HTTP ${statusCode}. ${denied ? "Check its allowed origins and the host name" : "Check that this is a toolroom server's address"}`;
        ws.terminate();
      });
      ws.on("error", (error: NodeJS.ErrnoException) => {
        reason ??= ADVICE[error.code ?? ""] ?? (error.message || error.code);
      });
      ws.on("close", () => events.close(reason ?? "the connection was closed", denied));
      return socket;
    },
  };
}

/**
 * Joins a room. After that first success it reconnects until its token is refused, and calls resume.
 *
 * @example
 * const room = await connect("ws://localhost:7420/rooms/demo", { name: "worker" });
 */
export function connect(url: string | URL, options: ConnectOptions = {}): Promise<Room> {
  return join(runtime, transportFor(options), url, options);
}
