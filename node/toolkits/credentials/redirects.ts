// Where a person's browser comes back to after signing in.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { ToolError } from "../../index.js";
import type { AuthorizationCode } from "./credential.js";

interface Listener {
  readonly server: Server;
  readonly ready: Promise<unknown>;
  /** By `state`. */
  readonly waiting: Map<string, (query: URLSearchParams) => void>;
}

/** By address. A provider knows one redirect URI, so all users and toolkits of a process share its port. */
const listeners = new Map<string, Listener>();

const LOOPBACK = new Map([
  ["localhost", "127.0.0.1"],
  ["127.0.0.1", "127.0.0.1"],
  ["[::1]", "::1"],
]);

function listen(host: string, port: number): Listener {
  const waiting: Listener["waiting"] = new Map();
  const server = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ""));
    const arrive = request.method === "GET" ? waiting.get(query.get("state") ?? "") : undefined;
    const outcome = query.has("code") ? "You can close this page." : "You were not signed in. You can close this page.";
    response.writeHead(arrive ? 200 : 400, {
      "content-type": "text/plain; charset=utf-8",
      "cache-control": "no-store",
      connection: "close",
    });
    response.end(arrive ? outcome : "This link is unknown or has expired.");
    if (arrive) response.on("close", () => arrive(query));
  });
  return { server, waiting, ready: once(server.listen(port, host), "listening") };
}

/** Gives `arrive` the query of the redirect that carries `state`, until `stop()`. */
export async function expectRedirect(
  client: AuthorizationCode,
  state: string,
  arrive: (query: URLSearchParams) => void,
): Promise<{ redirectUri: string; stop(): void }> {
  const { redirectUri = "http://127.0.0.1:0/callback" } = client;
  const url = new URL(redirectUri);
  const loopback = url.protocol === "http:" ? LOOPBACK.get(url.hostname) : undefined;
  // The page is somebody else's, and the person has to paste its address.
  if (!client.listen && !loopback) return { redirectUri, stop() {} };
  const { host = loopback ?? "127.0.0.1", port } = client.listen ?? { port: Number(url.port || 80) };
  const address = `${host}:${port}`;
  const listener = listeners.get(address) ?? listen(host, port);
  listeners.set(address, listener);
  listener.waiting.set(state, arrive);
  const stop = (): void => {
    listener.waiting.delete(state);
    if (listener.waiting.size > 0) return;
    listeners.delete(address);
    listener.server.close().closeAllConnections();
  };
  try {
    await listener.ready;
  } catch (error) {
    stop();
    const { code } = error as NodeJS.ErrnoException;
    throw new ToolError("failed", `Cannot listen on ${address} for the sign-in's redirect (${code}).`);
  }
  if (url.port !== "0") return { redirectUri, stop };
  url.port = String((listener.server.address() as AddressInfo).port);
  return { redirectUri: url.href, stop };
}
