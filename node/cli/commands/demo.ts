import { once } from "node:events";
import type { Server } from "node:http";
import type { Command } from "commander";
import { connect } from "../../index.js";
import { createServer, DEFAULT_PORT } from "../../server/server.js";
import { hash } from "../demo/hash.js";
import { createPageServer } from "../demo/page-server.js";
import { listenFailure } from "../listen-failure.js";
import { aborted, interruption } from "../signals.js";
import { print } from "../stdout.js";
import { logger, say } from "../terminal.js";
import { port } from "../values.js";

const HOST = "127.0.0.1";
// The demo has no key, so no page from elsewhere may join.
const ORIGINS = ["http://127.0.0.1:*", "http://localhost:*"];

export function define(command: Command): void {
  command.option("--port <port>", `(default: ${DEFAULT_PORT}, or a free one if that is busy)`, port).action(demo);
}

async function demo({ port }: { port?: number }): Promise<void> {
  const interrupted = interruption();
  const page = await createPageServer();
  await listen(page, port);
  const server = await createServer({ server: page, insecure: true, origins: ORIGINS, logger });
  const url = server.roomUrl("demo");
  const room = await connect(url, { name: "node", logger });
  await room.host(hash);
  await print(`${server.url.replace(/^ws/, "http")}/\n`);
  logger.warn(`
Open that address in a browser and pick a file there. With the page open, try in a second terminal:

  npx toolroom call page.show '{"message":"Hello"}' --url ${url}
  npx toolroom ls --url ${url}

Ctrl-C stops the demo.`);
  await aborted(interrupted);
  await room.close({ drain: 0 });
  await server.close();
}

async function listen(server: Server, port: number | undefined): Promise<void> {
  try {
    await once(server.listen(port ?? DEFAULT_PORT, HOST), "listening");
  } catch (error) {
    const busy = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    if (port !== undefined || !busy) throw listenFailure(error, HOST, port ?? DEFAULT_PORT);
    say(`Port ${DEFAULT_PORT} is in use, so the demo takes another.`);
    await listen(server, 0);
  }
}
