import type { Agent } from "node:http";
import { NO_BYTES } from "../protocol/bytes.js";
import { SUBPROTOCOL } from "../protocol/frames.js";
import type { ConnectOptions as CoreOptions, Room } from "../src/room/room.js";
import type { Transport } from "../src/runtime.js";
import { runtime } from "./runtime.js";
import { join } from "./tracing/join.js";
import { Dial, type DialFailure } from "./ws/dial.js";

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

function explain(cause: DialFailure): [reason: string, denied?: boolean] {
  if (typeof cause !== "number") return [ADVICE[cause.code ?? ""] ?? (cause.message || String(cause.code))];
  const denied = cause === 401 || cause === 403;
  const advice = denied ? "its allowed origins and the host name" : "that this is a toolroom server's address";
  return [`it answered HTTP ${cause}. Check ${advice}`, denied];
}

export function transportFor({ headers, agent }: ConnectOptions): Transport {
  return {
    dial(url, events) {
      const socket: Dial = new Dial(
        url,
        { protocol: SUBPROTOCOL, headers, agent: agent as Agent },
        {
          opened: events.open,
          receive: events.message,
          // The server's pings wait behind the message, so both ends need another sign of life.
          receivePart() {
            events.message(NO_BYTES);
            socket.send(NO_BYTES);
          },
          receiveText: () => socket.abort(),
          closed: () => events.close("the connection was closed"),
          failed: (cause) => events.close(...explain(cause)),
        },
      );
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
