// A server with or without metrics and an audit file.
import { createServer, type Server, type ServerOptions } from "toolroom/server";

let server: Server;

export async function serve(options: ServerOptions): Promise<string> {
  server = await createServer({ port: 0, ...options });
  return server.roomUrl("bench");
}

export async function close(): Promise<void> {
  await server.close();
}
