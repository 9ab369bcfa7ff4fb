import { once } from "node:events";
import http from "node:http";
import tls from "node:tls";
import { DEFAULT_SERVER_LIMITS, resolveLimits } from "../../protocol/limits.js";
import { disposable } from "../../src/room/disposable.js";
import { Switch } from "../../src/switch/switch.js";
import { stackOf } from "../../src/toolkit/redact.js";
import { clock, pack } from "../runtime.js";
import { createAuthenticate, hasKey } from "./authenticate.js";
import { Entrance } from "./entrance.js";
import { Gateways } from "./gateways.js";
import { hash } from "./hash.js";
import { dialInMemory } from "./memory-socket.js";
import { mount } from "./mount.js";
import { checkOptions, type ServerOptions } from "./options.js";
import { readOrigins, refuseRequest } from "./origins.js";
import { Upgrader } from "./upgrade.js";

export const DEFAULT_PORT = 7420;

/** A whole room comes back at once after a restart. */
const LISTEN_BACKLOG = 8192;
const HEADERS_TIMEOUT = 30_000;

export interface Server extends AsyncDisposable {
  /** Such as `ws://127.0.0.1:7420`. On your own server, it is known once that listens. */
  readonly url: string;
  /** The address to give `connect`. */
  roomUrl(room: string): string;
  /** Closes every connection, and the port if it is its own. Clients keep trying, and resume with the next server. */
  close(): Promise<void>;
}

function urlOf(server: http.Server, path: string): string {
  const address = server.address();
  if (!address || typeof address === "string") throw new Error("The server has no url until it listens on a port.");
  const host = address.address === "0.0.0.0" || address.address === "::" ? "127.0.0.1" : address.address;
  return `${server instanceof tls.Server ? "wss" : "ws"}://${host.includes(":") ? `[${host}]` : host}:${address.port}${path}`;
}

/**
 * Starts a server for any number of rooms.
 *
 * @example
 * const server = await createServer({ port: 0 });
 * const room = await connect(server.roomUrl("demo"));
 */
export async function createServer(options: ServerOptions = {}): Promise<Server> {
  checkOptions(options);
  const { logger = console, authorize, clientAddress } = options;
  const keyed = hasKey(options);
  const path = (options.path ?? "").replace(/^\/*/, "/").replace(/\/+$/, "");
  const origins = options.origins === undefined ? undefined : readOrigins(options.origins);
  const onError = (message: string, error: unknown): void => logger.error(`${message} ${stackOf(error)}`);
  const limits = resolveLimits(DEFAULT_SERVER_LIMITS, options.limits);
  const authenticate = keyed ? await createAuthenticate(options, onError) : undefined;
  const rooms = new Switch({ clock, pack, hash, limits, authenticate, authorize, onError });
  const upgrader = new Upgrader(rooms);
  const guard = keyed ? "key" : options.server ? "user" : "loopback";
  const site = { path, keyed, issuers: [options.issuer ?? []].flat(), logger };
  const gateways = new Gateways(site, (room, address, events) => dialInMemory(rooms, room, address, events));
  const entrance = new Entrance({
    path,
    ownsPort: !options.server,
    upgrader,
    gateways,
    refusal: (request) => refuseRequest(request, guard, origins),
    addressOf: (request) => clientAddress?.(request) ?? request.socket.remoteAddress ?? "",
    onError,
  });
  // A gateway's request lasts as long as its streamed body.
  const server = options.server ?? http.createServer({ requestTimeout: 0, headersTimeout: HEADERS_TIMEOUT });
  const unmount = mount(server, path, entrance);
  if (!options.server) {
    await once(
      server.listen({ port: options.port ?? DEFAULT_PORT, host: options.host ?? "127.0.0.1", backlog: LISTEN_BACKLOG }),
      "listening",
    );
    server.on("error", (error) => onError("The server's socket failed.", error));
  }

  let url = options.server ? undefined : urlOf(server, path);
  let closed: Promise<unknown> | undefined;
  const close = async (): Promise<void> => {
    if (!closed) {
      unmount();
      closed = Promise.all([options.server ?? once(server.close(), "close"), upgrader.close(), gateways.close()]);
      rooms.close();
      if (!options.server) server.closeAllConnections();
    }
    await closed;
  };
  const handle = {
    get url(): string {
      url ??= urlOf(server, path);
      return url;
    },
    roomUrl: (room: string): string => `${handle.url}/rooms/${encodeURIComponent(room)}`,
    close,
  };
  return disposable(handle, close);
}
