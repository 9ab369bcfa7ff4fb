// What your own web server and bundler would do.
import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

export async function createSite(newToken: () => Promise<string>): Promise<Server> {
  const { outputFiles } = await build({ entryPoints: [beside("page.ts")], bundle: true, format: "esm", write: false });
  const html = await readFile(beside("index.html"), "utf8");
  const routes = new Map<string, [type: string, body: () => unknown]>([
    ["/", ["text/html", () => html]],
    ["/page.js", ["text/javascript", () => outputFiles[0]?.text]],
    // A real site signs its user in first.
    ["/token", ["text/plain", newToken]],
  ]);
  return createServer(async (request, response) => {
    // Another site's name can be pointed at this address, and its pages must get no token.
    const isLocal = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? "");
    const route = isLocal && routes.get(request.url?.split("?")[0] ?? "");
    if (!route) return void response.writeHead(isLocal ? 404 : 403).end();
    const headers = { "content-type": `${route[0]}; charset=utf-8`, "x-frame-options": "DENY" };
    response.writeHead(200, { ...headers, "cache-control": "no-store" }).end(await route[1]());
  });
}
