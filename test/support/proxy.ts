import { once } from "node:events";
import net from "node:net";
import { setTimeout as delay } from "node:timers/promises";

/** A throttled direction lets its bytes through in slices of this many milliseconds. */
const SLICE = 10;

/** One direction of every connection through a proxy. */
export class Direction {
  #gate: Promise<void> | undefined;
  #openGate = (): void => {};
  #bytesPerSecond = Infinity;
  readonly #carrying = new Set<{ swallows: boolean }>();

  /** Keeps bytes back until `release`, on later connections too. */
  hold(): void {
    this.#gate ??= new Promise((resolve) => {
      this.#openGate = resolve;
    });
  }

  release(): void {
    this.#gate = undefined;
    this.#openGate();
  }

  /** The present connections drop all that they are sent from now on, a close included. Later ones are sound. */
  swallow(): void {
    for (const each of this.#carrying) each.swallows = true;
  }

  throttle(bytesPerSecond: number): void {
    this.#bytesPerSecond = bytesPerSecond;
  }

  /** Copies `from` to the socket that `to` gives, and resolves when `from` has ended, saying whether to pass that on. */
  async carry(from: net.Socket, to: () => net.Socket): Promise<boolean> {
    const state = { swallows: false };
    this.#carrying.add(state);
    try {
      for await (const chunk of from) {
        for (let at = 0; at < chunk.length; ) {
          while (this.#gate) await this.#gate;
          if (state.swallows) break;
          const slice = chunk.subarray(at, at + Math.ceil((this.#bytesPerSecond * SLICE) / 1000));
          at += slice.length;
          await new Promise((resolve) => to().write(slice, resolve));
          if (this.#bytesPerSecond < Infinity) await delay((1000 * slice.length) / this.#bytesPerSecond);
        }
      }
    } catch {
      // A reset ends a connection as a close does.
    }
    this.#carrying.delete(state);
    return !state.swallows;
  }
}

export type Proxy = Awaited<ReturnType<typeof startProxy>>;

/**
 * A loopback TCP proxy that plays a bad network. `target` gives the server's address, and is asked for each connection
 * when its first bytes pass, so a connection that is held over a restart reaches the new server.
 */
export async function startProxy(target: () => string, { idleTimeout = 0 } = {}) {
  const [up, down] = [new Direction(), new Direction()];
  const sockets = new Set<net.Socket>();
  const clients = new WeakSet<net.Socket>();
  const keep = (socket: net.Socket): net.Socket => {
    sockets.add(socket);
    return socket
      .setNoDelay()
      .on("error", () => {})
      .on("close", () => sockets.delete(socket));
  };
  const listener = net.createServer((client) => {
    let upstream: net.Socket | undefined;
    proxy.connections++;
    clients.add(keep(client));
    client.setTimeout(idleTimeout, () => client.destroy());
    const server = (): net.Socket => {
      if (client.destroyed && !upstream) return client;
      if (!upstream) {
        upstream = keep(net.connect(Number(new URL(target()).port), "127.0.0.1"));
        void down.carry(upstream, () => client).then((passOn) => passOn && client.end());
      }
      return upstream;
    };
    void up.carry(client, server).then((passOn) => passOn && upstream?.end());
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  const proxy = {
    url: `ws://127.0.0.1:${(listener.address() as net.AddressInfo).port}`,
    /** From client to server, and back. */
    up,
    down,
    /** How many it has accepted. */
    connections: 0,
    /** Ends every connection, and what was on its way is lost. With a `side`, the other is left believing in it. */
    cut(side?: "client" | "server"): void {
      proxy.silence();
      for (const socket of sockets) if (!side || clients.has(socket) === (side === "client")) socket.destroy();
    },
    /** Leaves the present connections open and carries nothing on them. */
    silence(): void {
      up.swallow();
      down.swallow();
    },
    /** Cuts, and lets no new connection through until `mend`. */
    part(): void {
      proxy.cut();
      up.hold();
    },
    mend(): void {
      up.release();
      down.release();
    },
    async close(): Promise<void> {
      proxy.cut();
      proxy.mend();
      if (listener.listening) await once(listener.close(), "close");
    },
  };
  return proxy;
}
