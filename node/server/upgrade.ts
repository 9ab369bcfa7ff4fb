import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { SUBPROTOCOL } from "../../protocol/frames.js";
import type { Refusal } from "../../protocol/messages.js";
import type { Connection } from "../../src/switch/connection.js";
import type { Switch } from "../../src/switch/switch.js";
import { WS_OPTIONS, WsSocket } from "../ws/socket.js";

function ignore(): void {}

// The listeners are shared, and find their connection here: a closure for each would cost every idle socket memory.
const CONNECTION = Symbol("connection");
type RoomSocket = WebSocket & { [CONNECTION]: Connection };

function onClose(this: WebSocket): void {
  (this as RoomSocket)[CONNECTION].close("dead");
}

/** Turns upgrade requests into the switch's connections. */
export class Upgrader {
  readonly #switch: Switch;
  readonly #server = new WebSocketServer({
    ...WS_OPTIONS,
    noServer: true,
    // A page is not told why a handshake failed, so another version is accepted first and refused in a frame.
    handleProtocols: (offered) => (offered.has(SUBPROTOCOL) ? SUBPROTOCOL : ([...offered][0] ?? false)),
  });

  constructor(owner: Switch) {
    this.#switch = owner;
  }

  /** With a `refusal` the socket is accepted only to be told of it. */
  upgrade(
    room: string,
    address: string,
    request: IncomingMessage,
    socket: Duplex,
    head: Buffer,
    refusal?: Refusal,
  ): void {
    this.#server.handleUpgrade(request, socket, head, (ws) => {
      const transport = new WsSocket(ws, "server");
      transport.takeOver(socket);
      const connection = this.#switch.accept(room, transport, address);
      transport.recipient = connection;
      (ws as RoomSocket)[CONNECTION] = connection;
      // An error is followed by a close.
      ws.on("error", ignore).on("close", onClose);
      if (ws.protocol !== SUBPROTOCOL)
        connection.refuse({ code: "denied", message: `This server speaks only ${SUBPROTOCOL}.` });
      else if (refusal) connection.refuse(refusal);
    });
  }

  /** Resolves when every socket has closed. */
  close(): Promise<void> {
    return new Promise((resolve) => this.#server.close(() => resolve()));
  }
}
