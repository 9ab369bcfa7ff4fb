import { join } from "../../src/room/join.js";
import type { LifecycleEvents, Transport } from "../../src/room/transport.js";
import type { Hosted } from "../../src/toolkit/host-options.js";
import type { Room } from "../../src/toolkit/room.js";
import { Machine } from "./machine.js";
import type { Span } from "./partings.js";
import { runtime } from "./runtime.js";
import type { HostPlan } from "./scenario.js";
import { joinAsService } from "./service.js";
import { toolkitOf } from "./tools.js";
import { Wire } from "./wire.js";
import type { World } from "./world.js";

/** What a dial meets while the network or the server is down. */
export type Obstacle = "refused" | "no answer";

/** No key expires within a seed. */
const KEYS = { ttl: 86_400_000 };

/** One participant: the real SDK on its own machine, and the record of what the network did to it. */
export class Client {
  readonly index: number;
  readonly name: string;
  readonly machine: Machine;
  readonly plan: HostPlan | undefined;
  room: Room | undefined;
  hosted: Hosted | undefined;
  /** From the call of `host` until its toolkit is withdrawn. */
  hosts = false;
  lifecycle: LifecycleEvents | undefined;
  /** The sockets that have not ended at this end. */
  readonly wires = new Set<Wire>();
  dials = 0;
  readonly obstacles: Obstacle[] = [];
  /** When it had a socket, and when a fault kept it from the server. */
  readonly links: Span[] = [];
  readonly faults: Span[] = [];
  /** When it withdrew its toolkit, and when the drain ran out. */
  readonly withdrawals: Span[] = [];
  /** For a service: each sleep of its room that lasted until the room was forgotten. */
  readonly forgottenSleeps: Span[] = [];
  /** When its page was put away for the back button. */
  readonly hiddenAt: number[] = [];
  /** When it began to leave or crashed, and when that was sure to be over. */
  departure: Span | undefined;
  readonly #world: World;

  constructor(world: World, index: number) {
    this.#world = world;
    this.index = index;
    this.name = "ABCD"[index];
    this.machine = new Machine(world.loop, world.random.fork());
    this.plan = world.scenario.hosts.find((host) => host.client === index);
  }

  /** With `wait` it keeps trying while the server is away. */
  async join(wait = false): Promise<void> {
    const world = this.#world;
    const { name } = this;
    // The secret is the one thing that the SDK does not draw from its clock, and even its length would show in the timing.
    const secret = name.repeat(14) + String(world.clients.indexOf(this)).padStart(2, "0");
    const pack = (value) => runtime.pack("secret" in value ? { ...value, secret } : value);
    const transport: Transport = {
      dial: (events) => new Wire(world, this, events).socket,
      watchLifecycle: (events) => {
        this.lifecycle = events;
        return () => {
          this.lifecycle = undefined;
        };
      },
    };
    const log = (message: string): void => world.fail("protocol", `${name} logged: ${message}`);
    const platform = { ...runtime, clock: this.machine.clock, pack };
    const options = {
      name,
      wait,
      token: () => name,
      resumeWindow: world.scenario.window,
      limits: world.scenario.limits,
      logger: { warn: log, error: log },
    };
    this.room = await (this.plan?.service
      ? joinAsService(world, this, platform, transport, options, secret)
      : join(platform, transport, options));
    world.busy();
    if (wait || this.plan?.joinsAfter === undefined) await this.host();
  }

  /** An end that is not told is left with a half-open socket. */
  cut(tellClient: boolean, tellServer: boolean): void {
    for (const wire of this.wires) wire.cut(tellClient, tellServer);
  }

  async host(): Promise<void> {
    if (!this.plan || !this.room || this.departure || this.hosts) return;
    const { pool, listed, concurrency } = this.plan;
    this.hosts = true;
    this.hosted = await this.room.host(toolkitOf(this.#world, this), { pool, listed, concurrency, keys: KEYS });
  }
}
