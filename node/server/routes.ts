import type { EventEmitter } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { refuseUpgrade } from "./upgrade.js";

type OnRoom = (room: string, request: IncomingMessage, socket: Duplex, head: Buffer) => void;

/** The path of each upgrade listener that is ours. Several servers may share a port. */
const paths = new WeakMap<object, string>();

function roomIn(url = "", path: string): string | undefined {
  const match = url.startsWith(path) && /^\/rooms\/([^/?]+)\/?(?:\?|$)/.exec(url.slice(path.length));
  try {
    return match ? decodeURIComponent(match[1] as string) : undefined;
  } catch {
    return undefined;
  }
}

/** Hands `onRoom` the upgrades for `<path>/rooms/<room>`, until the function that it gives is called. */
export function routeUpgrades(server: EventEmitter, path: string, onRoom: OnRoom): () => void {
  if (server.listeners("upgrade").some((other) => paths.get(other) === path)) {
    throw new TypeError(`This server has rooms at ${path}/rooms already. Give each createServer its own path.`);
  }
  const listener = (request: IncomingMessage, socket: Duplex, head: Buffer): void => {
    const room = roomIn(request.url, path);
    if (room !== undefined) onRoom(room, request, socket, head);
    else if (mustRefuse(request.url)) refuseUpgrade(socket, "404 Not Found", `Rooms are at ${path}/rooms/<room>.`);
  };
  // Another listener may want what is not ours. If none can, the socket would hang, so the first of ours answers.
  const mustRefuse = (url: string | undefined): boolean => {
    const listeners = server.listeners("upgrade");
    const mayWant = (other: object): boolean => !paths.has(other) || roomIn(url, paths.get(other) ?? "") !== undefined;
    return listeners[0] === listener && !listeners.some(mayWant);
  };
  paths.set(listener, path);
  server.on("upgrade", listener);
  return () => server.off("upgrade", listener);
}
