import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { matches } from "../../protocol/grants.js";

/** Whether a host name or address can only mean this machine. */
export function isLoopback(host: string): boolean {
  const name = host.toLowerCase().replace(/^\[(.*)\]$/, "$1");
  if (isIP(name) === 4) return name.startsWith("127.");
  return name === "::1" || name === "localhost" || name.endsWith(".localhost");
}

function isLocal(address: string): boolean {
  return URL.canParse(address) && isLoopback(new URL(address).hostname);
}

/** Checks each entry of the `origins` option, and writes it as a browser would. */
export function readOrigins(origins: readonly string[]): string[] {
  if (!Array.isArray(origins)) throw new TypeError('origins must be a list, such as ["https://app.example.com"].');
  return origins.map((given: string) => {
    const origin = String(given)
      .toLowerCase()
      .replace(/\/$/, "")
      .replace(/^(https:.*):443$|^(http:.*):80$/, "$1$2");
    if (origin === "*" || /^[a-z][a-z\d+.-]*:\/\/[^/\s]+$/.test(origin)) return origin;
    throw new TypeError(`${JSON.stringify(given)} is no origin. Write it as https://app.example.com, with no path.`);
  });
}

/**
 * Why a request may not reach the rooms, if it may not.
 *
 * With `localOnly`, anyone who gets in has every grant. Any page can open a WebSocket to this machine, and DNS rebinding
 * lets it do so under its own name, so both headers must be local unless the origin is listed.
 */
export function refuseRequest(
  { headers }: IncomingMessage,
  localOnly: boolean,
  origins: string[] | undefined,
): string | undefined {
  const { host = "", origin } = headers;
  if (localOnly && (/[@/\\]/.test(host) || !isLocal(`http://${host}`)))
    return "A server without a key answers only to a local host name.";
  // Only a browser sends the header, and only a browser is bound by it.
  if (origin === undefined || origins?.some((pattern) => matches(pattern, origin.toLowerCase()))) return undefined;
  if (origins || (localOnly && !isLocal(origin))) return "This origin is not allowed. Add it to the server's origins.";
  return undefined;
}
