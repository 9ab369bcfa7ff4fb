import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { isToolError } from "../../protocol/errors.js";
import type { Gateways } from "./gateways.js";
import type { Handlers } from "./mount.js";
import { type Destination, findDestination, type GatewayRoute } from "./routes.js";
import { refuseUpgrade, type Upgrader } from "./upgrade.js";

export interface EntranceSettings {
  readonly path: string;
  /** The port is ours alone, so every request is. */
  readonly ownsPort: boolean;
  readonly upgrader: Upgrader;
  readonly gateways: Gateways;
  /** Why the request's `Host` or `Origin` may not pass, if so. */
  refusal(request: IncomingMessage): string | undefined;
  addressOf(request: IncomingMessage): string;
  onError(message: string, error: unknown): void;
}

function answer(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" });
  response.end(`${text}\n`);
}

/** Checks where each request comes from, and hands it to the switch or to a gateway. */
export class Entrance implements Handlers {
  readonly #settings: EntranceSettings;

  constructor(settings: EntranceSettings) {
    this.#settings = settings;
  }

  upgrade(destination: Destination, request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const { refusal, upgrader, gateways, addressOf, onError } = this.#settings;
    const accept = async (): Promise<void> => {
      const { gateway: route, room } = destination;
      const reason = refusal(request);
      if (reason) refuseUpgrade(socket, "403 Forbidden", reason);
      else if (route) {
        // A reset while nobody listens would end the process.
        socket.on("error", () => {});
        const [gateway, visit] = await gateways.enter(route, destination, addressOf(request));
        await gateway.upgrade?.(request, socket, head, visit);
      } else upgrader.upgrade(room, addressOf(request), request, socket, head);
    };
    accept().catch((error: unknown) => {
      if (!isToolError(error)) onError("A connection could not be accepted.", error);
      socket.destroy();
    });
  }

  request(request: IncomingMessage, response: ServerResponse): boolean {
    const { path, ownsPort, refusal } = this.#settings;
    const destination = findDestination(request.url ?? "", path, "request");
    if (!destination && !ownsPort) return false;
    const reason = refusal(request);
    if (reason) answer(response, 403, reason);
    else if (destination?.gateway) void this.#pass(destination.gateway, destination, request, response);
    else answer(response, 404, `This is a toolroom server. Rooms are WebSockets at ${path}/rooms/<room>.`);
    return true;
  }

  async #pass(route: GatewayRoute, destination: Destination, request: IncomingMessage, response: ServerResponse) {
    const { gateways, addressOf, onError } = this.#settings;
    try {
      const [gateway, visit] = await gateways.enter(route, destination, addressOf(request));
      await gateway.request?.(request, response, visit);
    } catch (error) {
      if (!isToolError(error)) onError("A request could not be served.", error);
      if (response.headersSent) response.destroy();
      else if (isToolError(error)) answer(response, 503, error.message);
      else answer(response, 500, "The server failed.");
    }
  }
}
