import http, { type Agent, type ClientRequest } from "node:http";
import https from "node:https";
import { connect, isIP, type Socket as NetSocket } from "node:net";
import { unescape as decode } from "node:querystring";
import { connect as connectSecure } from "node:tls";
import { view } from "../../protocol/bytes.js";
import { MAX_MESSAGE_BYTES } from "../../protocol/frames.js";
import type { Socket } from "../../protocol/link.js";
import { offer } from "./handshake.js";
import { type Recipient, WsSocket } from "./socket.js";

export interface DialOptions {
  readonly protocol: string;
  readonly headers?: Record<string, string>;
  readonly agent?: Agent;
}

/** An error, or the status of an answer that is no upgrade. */
export type DialFailure = NodeJS.ErrnoException | number;

export interface DialEvents extends Recipient {
  opened(): void;
  /** It never opened. Either this comes or `closed`, once. */
  failed(cause: DialFailure): void;
}

/** All plain sockets read into this, which spares each read a buffer of its own and the way through a stream. */
let shared: Buffer | undefined;

/** A WebSocket client from its request on. */
export class Dial implements Socket {
  readonly #request: ClientRequest;
  #socket: WsSocket | undefined;

  /** Throws for a header that HTTP cannot carry. */
  constructor(address: string, { protocol, headers, agent }: DialOptions, events: DialEvents) {
    const url = new URL(address);
    const secure = url.protocol === "wss:";
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const defaultPort = secure ? 443 : 80;
    const port = Number(url.port || defaultPort);
    const offered = offer(protocol);
    // Looked up now: a named import would miss the wrapper that a process-wide proxy puts there.
    const request = (secure ? https : http).request({
      host,
      port,
      defaultPort,
      path: url.pathname + url.search,
      auth: url.username || url.password ? `${decode(url.username)}:${decode(url.password)}` : undefined,
      headers: { ...headers, ...offered.headers },
      agent,
      createConnection: () =>
        secure ? connectSecure({ host, port, servername: isIP(host) ? undefined : host }) : this.#connect(host, port),
    });
    this.#request = request;

    let cause: DialFailure | undefined;
    request.on("error", (error) => {
      cause ??= error;
    });
    request.on("response", ({ statusCode = 0 }) => {
      cause ??= statusCode;
      request.destroy();
    });
    request.on("upgrade", (response, stream, head) => {
      const fault = offered.faultIn(response);
      if (fault) cause ??= new Error(fault);
      stream.on("error", () => {});
      if (cause || request.destroyed) return void stream.destroy();
      this.#socket = new WsSocket(stream, "client");
      this.#socket.recipient = events;
      events.opened();
      this.#socket.read(head);
    });
    request.on("close", () => this.#socket ?? events.failed(cause ?? new Error("the connection was closed")));
    request.end();
  }

  send(bytes: Uint8Array): boolean {
    return this.#socket?.send(bytes) ?? true;
  }

  close(): void {
    if (this.#socket) this.#socket.close();
    else this.abort();
  }

  abort(): void {
    if (this.#socket) this.#socket.abort();
    else this.#request.destroy();
  }

  #connect(host: string, port: number): NetSocket {
    shared ??= Buffer.allocUnsafeSlow(MAX_MESSAGE_BYTES);
    const buffer = shared;
    const callback = (size: number): boolean => {
      if (this.#socket) this.#socket.read(view(buffer, 0, size), true);
      // The HTTP client reads the handshake as from any stream.
      else stream.emit("data", Buffer.from(view(buffer, 0, size)));
      return true;
    };
    const stream = connect({ host, port, onread: { buffer, callback } });
    return stream;
  }
}
