import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { SUBPROTOCOL } from "../../protocol/frames.js";
import type { Refusal } from "../../protocol/messages.js";
import type { Switch } from "../../src/switch/switch.js";
import { refuseUpgrade } from "../gateways/refuse-upgrade.js";
import { answer } from "../ws/handshake.js";
import { WsSocket } from "../ws/socket.js";

/** Turns upgrade requests into the switch's connections. */
export class Upgrader {
  readonly #switch: Switch;
  #open = 0;
  /** Set once it is closing. */
  #onEmpty: (() => void) | undefined;

  constructor(owner: Switch) {
    this.#switch = owner;
  }

  /** With a `refusal` the socket is accepted only to be told of it. */
  upgrade(
    room: string,
    address: string,
    request: IncomingMessage,
    stream: Duplex,
    head: Buffer,
    refusal?: Refusal,
  ): void {
    // A page is not told why a handshake failed, so another version is accepted first and refused in a frame.
    const given = answer(request, SUBPROTOCOL);
    if (!stream.readable || !stream.writable) stream.destroy();
    else if ("fault" in given) refuseUpgrade(stream, given.status, given.fault, given.headers);
    else if (this.#onEmpty) refuseUpgrade(stream, "503 Service Unavailable", "The server is closing.");
    else {
      const socket = new WsSocket(stream, "server");
      this.#open++;
      stream.on("close", this.#closed).write(given.head);
      const connection = this.#switch.accept(room, socket, address);
      socket.recipient = connection;
      if (given.protocol !== SUBPROTOCOL)
        connection.refuse({ code: "denied", message: `This server speaks only ${SUBPROTOCOL}.` });
      else if (refusal) connection.refuse(refusal);
      socket.read(head);
    }
  }

  /** Resolves when every socket has closed. */
  close(): Promise<void> {
    return new Promise((resolve) => {
      this.#onEmpty = resolve;
      if (this.#open === 0) resolve();
    });
  }

  readonly #closed = (): void => {
    if (--this.#open === 0) this.#onEmpty?.();
  };
}
