import type { Duplex } from "node:stream";

/** Answers an upgrade with a plain HTTP error. */
export function refuseUpgrade(socket: Duplex, status: string, message: string): void {
  socket.on("error", () => {});
  const head = `HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: ${Buffer.byteLength(message)}`;
  socket.end(`${head}\r\n\r\n${message}`, () => socket.destroy());
}
