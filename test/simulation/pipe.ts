import type { Machine } from "./machine.js";
import type { World } from "./world.js";

interface Packet {
  readonly arrival: number;
  /** `undefined` is the end of the socket. */
  readonly bytes: Uint8Array | undefined;
}

/** One direction of a socket: whole messages, in order, with delay and a finite speed. */
export class Pipe {
  /** Nothing more that is sent will arrive. */
  broken = false;
  readonly #world: World;
  readonly #receiver: Machine;
  readonly #deliver: (bytes: Uint8Array | undefined) => void;
  readonly #packets: Packet[] = [];
  #busyUntil = 0;
  #heldUntil = 0;
  #scheduled = false;

  constructor(world: World, receiver: Machine, deliver: (bytes: Uint8Array | undefined) => void) {
    this.#world = world;
    this.#receiver = receiver;
    this.#deliver = deliver;
  }

  send(bytes: Uint8Array | undefined): void {
    if (this.broken) return;
    const { loop, scenario } = this.#world;
    this.#busyUntil = Math.max(this.#busyUntil, loop.time) + (bytes?.length ?? 0) / scenario.bytesPerMs;
    this.#packets.push({ arrival: this.#busyUntil + this.#world.delay(), bytes });
    this.#schedule();
  }

  /** Loses what is under way from some message on. With `reset`, the receiver then learns that the socket has ended. */
  break(reset: boolean): void {
    if (this.broken) return;
    const { random } = this.#world;
    this.#packets.length = random.int(0, this.#packets.length);
    if (reset) this.send(undefined);
    this.broken = true;
  }

  /** Delivers nothing for `ms`, and then all of it. */
  hold(ms: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, this.#world.loop.time + ms);
  }

  #wait(): number {
    return Math.max(this.#packets[0]?.arrival ?? Infinity, this.#heldUntil) - this.#world.loop.time;
  }

  #schedule(): void {
    if (this.#scheduled || this.#packets.length === 0) return;
    this.#scheduled = true;
    this.#receiver.after(Math.max(0, this.#wait()), () => {
      // One read from a real socket may give several messages in one tick.
      for (let more = true; more && this.#wait() < 1e-6; more = this.#world.random.chance(0.5)) {
        const { bytes } = this.#packets.shift() as Packet;
        if (bytes) this.#world.lent.push(bytes);
        this.#deliver(bytes);
      }
      this.#scheduled = false;
      this.#schedule();
    });
  }
}
