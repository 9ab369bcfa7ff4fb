import type { WebSocket } from "ws";
import { MAX_FRAGMENT_BYTES, MAX_MESSAGE_BYTES } from "../protocol/frames.js";
import type { Socket } from "../protocol/link.js";
import { MAX_LINK_WINDOW } from "../protocol/link-window.js";

/** For both sides. `closeTimeout` bounds the wait for the other side's answer to a close. */
export const WS_OPTIONS = { perMessageDeflate: false, maxPayload: MAX_MESSAGE_BYTES, closeTimeout: 1000 };

/**
 * The link window keeps the backlog below this, unless the other side confirms what it has not read. Node counts a write
 * in full until all of it has left, so an honest link can show two windows: one being written, and one behind it.
 */
const MAX_BACKLOG = MAX_LINK_WINDOW * 2.5;

export class WsSocket implements Socket {
  readonly #ws: WebSocket;

  constructor(ws: WebSocket) {
    this.#ws = ws;
  }

  send(bytes: Uint8Array): boolean {
    const ws = this.#ws;
    if (ws.readyState !== ws.OPEN) return true;
    const backlog = ws.bufferedAmount;
    if (backlog > MAX_BACKLOG) ws.terminate();
    // A small message that has to wait should not hold on to the larger buffer that it was made in.
    else if (backlog > 0 && bytes.length < MAX_FRAGMENT_BYTES) ws.send(bytes.slice());
    else {
      ws.send(bytes);
      return ws.bufferedAmount === 0;
    }
    return true;
  }

  close(): void {
    this.#ws.close(1000);
  }

  abort(): void {
    this.#ws.terminate();
  }
}
