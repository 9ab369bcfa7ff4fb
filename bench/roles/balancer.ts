// A round-robin TCP proxy. Like nginx and HAProxy, it tries the next node when one refuses the connection.
import { connect, createServer, type Socket } from "node:net";
import { listen } from "../contestants/listen.js";

export async function open(urls: string[]): Promise<string> {
  let turn = 0;
  const pass = (client: Socket, tries: number): void => {
    const { port } = new URL(urls[turn++ % urls.length] as string);
    const node = connect({ port: Number(port), host: "127.0.0.1", noDelay: true });
    const refused = (): unknown => (tries > 1 ? pass(client, tries - 1) : client.destroy());
    node.on("error", refused).once("connect", () => {
      node.off("error", refused).on("error", () => {});
      node.on("close", () => client.destroySoon());
      client.on("close", () => node.destroySoon());
      client.pipe(node).pipe(client);
    });
  };
  const proxy = createServer({ noDelay: true }, (client) =>
    pass(
      client.on("error", () => {}),
      urls.length,
    ),
  );
  return `ws://${await listen(proxy)}`;
}
