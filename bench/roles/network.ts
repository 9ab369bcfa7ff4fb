// A loopback TCP proxy that plays a slow, long or failing link.
import { connect, createServer, type Socket } from "node:net";
import { listen } from "../contestants/listen.js";
import { MiB } from "../payloads.js";

export interface Link {
  /** Milliseconds there and back. */
  roundTrip?: number;
  /** In each direction. */
  bytesPerSecond?: number;
  /** A connection is cut once it has carried this many bytes, and what was on its way is lost. */
  cutAfter?: number;
}

/** What a link holds before it stops reading. That is far more than a router, so no sender is saved by a full buffer. */
const BUFFER_BYTES = 64 * MiB;
/** A slow link delivers in pieces of this many milliseconds. */
const PIECE = 2;

let cutsSoFar = 0;

function carry(from: Socket, to: Socket, { roundTrip = 0, bytesPerSecond = Infinity }: Link): void {
  const underway: { due: number; bytes: Buffer }[] = [];
  const pieceBytes = Math.ceil((bytesPerSecond * PIECE) / 1000);
  let held = 0;
  let busyUntil = 0;
  let timer: NodeJS.Timeout | undefined;
  const written = (length: number): void => {
    held -= length;
    if (held < BUFFER_BYTES) from.resume();
  };
  const deliver = (): void => {
    const now = performance.now();
    const waiting = underway.findIndex(({ due }) => due > now);
    to.cork();
    for (const { bytes } of underway.splice(0, waiting < 0 ? underway.length : waiting))
      to.write(bytes, () => written(bytes.length));
    to.uncork();
    timer = underway[0] && setTimeout(deliver, underway[0].due - now);
  };
  from.on("data", (chunk: Buffer) => {
    for (let at = 0; at < chunk.length; at += pieceBytes) {
      const bytes = chunk.subarray(at, at + pieceBytes);
      busyUntil = Math.max(busyUntil, performance.now()) + (1000 * bytes.length) / bytesPerSecond;
      underway.push({ due: busyUntil + roundTrip / 2, bytes });
    }
    held += chunk.length;
    if (held >= BUFFER_BYTES) from.pause();
    if (!timer) deliver();
  });
  from.on("error", () => {}).on("close", () => to.destroy());
}

/** Gives the address at which the room of `url` is reached over `link`. */
export async function open(url: string, link: Link): Promise<string> {
  const { port, pathname } = new URL(url);
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ port: Number(port), host: "127.0.0.1", noDelay: true });
    const wear = (): void => {
      if (client.destroyed || client.bytesRead + server.bytesRead < (link.cutAfter ?? Infinity)) return;
      cutsSoFar++;
      client.destroy();
      server.destroy();
    };
    carry(client.on("data", wear), server, link);
    carry(server.on("data", wear), client, link);
  });
  return `ws://${await listen(proxy)}${pathname}`;
}

export const cuts = (): number => cutsSoFar;
