import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

/** Listens on loopback, and gives `address:port`. */
export async function listen(server: Server, port = 0): Promise<string> {
  await once(server.listen({ port, host: "127.0.0.1", backlog: 8192 }), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
