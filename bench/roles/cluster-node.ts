// A server, alone or in a cluster, with the default lease.
import { createServer, type Server } from "toolroom/server";

let server: Server;

export async function serve(redis: string | undefined, port = 0): Promise<string> {
  // Outages are what is measured, and need no telling.
  server = await createServer({ port, redis, logger: { warn() {}, error() {} } });
  return server.url;
}

export async function drain(): Promise<void> {
  await server.drain();
}

/** The address of the node that has a room. */
export async function ownerOf(room: string): Promise<string | undefined> {
  return (await server.operator.rooms()).find(({ name }) => name === room)?.node?.replace("http", "ws");
}
