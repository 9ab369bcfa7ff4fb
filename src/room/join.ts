import { messageOf, ToolError } from "../../protocol/values/errors.js";
import { checkNumber } from "../../protocol/values/limits.js";
import { splitName, TOOLKIT_NAME } from "../../protocol/values/names.js";
import { refuseUnknownFields } from "../../protocol/values/near-names.js";
import type { Participant } from "../../protocol/values/participant.js";
import { isSpec } from "../../protocol/values/spec.js";
import { onAbort } from "../async/abort.js";
import { disposable } from "../async/disposable.js";
import { createInvoker, type Invoker, relay } from "../call/invoke.js";
import { type CallResources, callUser } from "../call/resources.js";
import { captureInput } from "../call/snapshot.js";
import { keyOf } from "../toolkit/address.js";
import type { CallAllOptions } from "../toolkit/call-all.js";
import type { Address, CallOptions } from "../toolkit/call-options.js";
import type { HostOptions, LeaveOptions } from "../toolkit/host-options.js";
import type {
  ConnectOptions,
  ListOptions,
  Room,
  RoomEvents,
  RoomStatus,
  RoomToolkit,
  WaitOptions,
} from "../toolkit/room.js";
import type { Run, RunList, RunQuery, StartOptions } from "../toolkit/run.js";
import type { ToolContract } from "../toolkit/tool.js";
import type { AnyToolkit, Client, Contract } from "../toolkit/toolkit.js";
import type { Offer } from "./catalog.js";
import { isPresent, listToolkits, OTHERS_DRAINING, offersFor } from "./choose.js";
import { CONNECT_FIELDS, encodeAttributes, type JoinSettings, settingsOf } from "./join-options.js";
import type { LazyParts } from "./lazy-parts.js";
import { Membership, type RoomChannel } from "./membership.js";
import type { Given } from "./room-parts.js";
import type { Runtime } from "./runtime.js";
import type { ToolkitRegistry } from "./toolkit-registry.js";
import type { Transport } from "./transport.js";

/** Joins a room. Resolves when the toolkits that are there can be listed. */
export async function join(runtime: Runtime, transport: Transport, options: ConnectOptions = {}): Promise<Room> {
  const tracing = runtime.loadTracing?.();
  refuseUnknownFields("connect", options, CONNECT_FIELDS);
  const room = new JoinedRoom(settingsOf(runtime, options, tracing && (await tracing)), transport);
  // So that `const { call } = room` and `process.on("SIGINT", room.close)` work.
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(JoinedRoom.prototype))) {
    if (value && name !== "constructor")
      Object.defineProperty(room, name, { value: value.bind(room), writable: true, configurable: true });
  }
  await room.joined;
  return disposable(room, () => room.close());
}

/**
 * Tells the server's audit of a try to call `name`, as `room.call` does when it finds no host. It is for a gateway that
 * looks a tool up first, and so makes no call if it is missing.
 */
export function reportMiss(room: Room, name: string, to?: Address): void {
  const membership = JoinedRoom.membershipOf(room);
  if (!membership) throw new TypeError("reportMiss takes a room that connect gave, and a tool's name.");
  membership.directory.missed(name, "not_found", undefined, to);
}

/** The user's side of a membership: its methods, its events, and waiting for things to happen in it. */
export class JoinedRoom implements Omit<Room, keyof AsyncDisposable> {
  readonly joined: Promise<unknown>;
  readonly closed: Promise<ToolError>;
  readonly #runtime: Runtime;
  readonly #membership: Membership;
  readonly #resources: CallResources;
  readonly #invoker: Invoker;
  readonly #middleware: ConnectOptions["middleware"];
  readonly #listeners: Record<keyof RoomEvents, Set<(value: never) => void>> = {
    status: new Set(),
    toolkits: new Set(),
    participants: new Set(),
  };
  /** Each is asked after every change whether its wait is over. */
  readonly #waits = new Set<() => void>();
  readonly #told = { status: "reconnecting", toolkits: 0, participants: 0 };
  #socketClosed: Promise<void> | undefined;
  #resolveClosed!: (reason: ToolError) => void;

  constructor(settings: JoinSettings, transport: Transport | RoomChannel) {
    const { runtime, resources, middleware, signal } = settings;
    this.#resources = resources;
    const membership = new Membership(transport, {
      ...settings,
      changed: () => this.#changed(),
      awaitSlot: (call) =>
        this.#load().then(
          ({ lines }) => lines.join(call),
          (error) => call.finish(error),
        ),
    });
    this.#runtime = runtime;
    this.#membership = membership;
    this.#invoker = createInvoker(membership.caller, middleware, async () => (await this.#load()).keyedCalls);
    this.#middleware = middleware;
    this.closed = new Promise((resolve) => {
      this.#resolveClosed = resolve;
    });
    this.joined = this.#until("Joining", () => this.status === "connected" && membership.catalog.complete, {
      signal,
    }).catch((error) => {
      void membership.close(error);
      throw error;
    });
  }

  static membershipOf(room: object): Membership | false {
    return #membership in room && room.#membership;
  }

  get name(): string {
    return this.#membership.room;
  }

  get self(): Participant {
    return this.#membership.self;
  }

  get logger(): Room["logger"] {
    return this.#resources.logger;
  }

  get status(): RoomStatus {
    return this.#membership.status;
  }

  async host(kit: AnyToolkit, options?: HostOptions): ReturnType<Room["host"]> {
    const closed = (): boolean => this.#membership.leaving || this.status === "closed";
    if (closed()) throw new ToolError("unavailable", "Cannot host: the room is closed.");
    await this.#load();
    const toolkits = this.#membership.toolkits as ToolkitRegistry;
    const hosted = toolkits.host(kit, options);
    if (closed()) void toolkits.stopAll({ drain: 0 });
    return hosted;
  }

  call(name: string, input?: unknown, options?: CallOptions): Promise<unknown> {
    return this.#invoker.call(name, input, options);
  }

  stream(name: string, input?: unknown, options?: CallOptions): AsyncGenerator<unknown, void> {
    return this.#invoker.stream(name, input, options);
  }

  async callAll(name: string, input?: unknown, options?: CallAllOptions): ReturnType<Room["callAll"]> {
    input = captureInput(input, this.#resources.limits);
    return (await this.#load()).callAll(name, input, options);
  }

  async start(name: string, input?: unknown, options?: StartOptions, defaults?: CallOptions): Promise<Run> {
    input = captureInput(input, this.#resources.limits);
    return this.run(await (await this.#load()).runs.start(name, input, options, defaults));
  }

  run<Output>(id: string): Run<Output> {
    const runs = async () => (await this.#load()).runs;
    return {
      id,
      stream: (options) => relay(async (opened) => opened((await runs()).stream(id, options))),
      result: async (options) => (await runs()).result(id, options),
      status: async () => (await runs()).status(id),
      input: async () => (await runs()).input(id),
      cancel: async () => (await runs()).cancel(id),
    } as Run<Output>;
  }

  async runs(query?: RunQuery): Promise<RunList> {
    return (await this.#load()).runs.list(query);
  }

  toolkit<T extends Record<string, ToolContract>>({ name, tools }: Contract<T>, defaults?: CallOptions): Client<T> {
    const functions = Object.entries(tools).map(([tool, { output }]) => {
      const method = isSpec(output) && output.stream ? "stream" : "call";
      const call = (input: unknown, options?: CallOptions) =>
        this[method](`${name}.${tool}`, input, defaults ? { ...defaults, ...options } : options);
      const start = (input: unknown, options?: StartOptions) => this.start(`${name}.${tool}`, input, options, defaults);
      return [tool, Object.assign(call, { start, run: this.run })];
    });
    return Object.fromEntries(functions);
  }

  toolkits(options: ListOptions = {}): RoomToolkit[] {
    if (this.status === "closed") return [];
    const { catalog } = this.#membership;
    if (options.to) catalog.watch(keyOf(options.to));
    const worst = options.draining ? OTHERS_DRAINING : undefined;
    return listToolkits(offersFor(catalog, undefined, this.#membership.directory.choiceOf(options), worst));
  }

  async toolkitsOf(participant: Address): Promise<RoomToolkit[]> {
    await this.#catchUp(participant);
    return this.toolkits({ to: participant });
  }

  async waitFor(name: string, options: WaitOptions = {}): Promise<RoomToolkit> {
    const { catalog } = this.#membership;
    const [toolkit, tool] = splitName(typeof name === "string" ? name : "");
    if (!TOOLKIT_NAME.test(toolkit)) throw new TypeError("waitFor takes the name of a toolkit, or toolkit.tool.");
    if (options.to) catalog.watch(keyOf(options.to));
    const fits = (offer: Offer) =>
      isPresent(offer) && offer.described.loaded && (!tool || offer.described.loaded.tools.has(name));
    return this.#until(
      `Waiting for ${name}`,
      () => this.status === "connected" && listToolkits(offersFor(catalog, toolkit, options).filter(fits))[0],
      options,
    );
  }

  async participants(): Promise<Participant[]> {
    this.#membership.catalog.subscribe();
    await this.#refresh(undefined);
    return this.#participants();
  }

  async setAttributes(attributes: object): Promise<void> {
    await this.#membership.setAttributes(encodeAttributes(attributes));
  }

  observe(): ReturnType<Room["observe"]> {
    const { observers } = this.#membership;
    const events = observers.observe();
    if (this.status === "closed") observers.endAll("done");
    return events;
  }

  on<Event extends keyof RoomEvents>(event: Event, listener: RoomEvents[Event]): () => void {
    if (!(event in this.#told)) throw new TypeError("A room's events are status, toolkits and participants.");
    if (typeof listener !== "function") throw new TypeError("A listener must be a function.");
    if (event === "participants") this.#membership.catalog.subscribe();
    this.#listeners[event].add(listener);
    return () => this.off(event, listener);
  }

  off<Event extends keyof RoomEvents>(event: Event, listener: RoomEvents[Event]): void {
    this.#listeners[event]?.delete(listener);
  }

  async close(options?: LeaveOptions): Promise<void> {
    checkNumber("drain", options?.drain);
    const { toolkits } = this.#membership;
    this.#membership.leaving = true;
    const drained = toolkits?.stopAll(options);
    if (toolkits?.idle === false) await drained;
    this.#socketClosed ??= this.#membership.close(new ToolError("cancelled", "The room was closed."));
    await this.#socketClosed;
  }

  /** What its lazy parts are made from. */
  protected get given(): Given {
    const refresh = () => this.#catchUp(undefined);
    return { room: this as unknown as Room, invoker: this.#invoker, middleware: this.#middleware, refresh };
  }

  /** The parts that serve calls and talk to the keeper. A page fetches their code when it first needs them. */
  async #load(): Promise<LazyParts> {
    const { createLazyParts } = await this.#runtime.serving().catch((cause: unknown) => {
      throw new ToolError("unavailable", messageOf(cause), { cause });
    });
    this.#membership.lazyParts ??= createLazyParts(this.#membership, this.given);
    return this.#membership.lazyParts;
  }

  #participants(): Participant[] {
    const peers = [...this.#membership.catalog.peers.values()];
    return peers.flatMap(({ entry: { state }, participant, current }) =>
      state === "left" ? [] : state === "away" || !current ? { ...participant, away: true as const } : participant,
    );
  }

  #refresh(to: Address | undefined): Promise<unknown> {
    let fresh = false;
    this.#membership.directory.refresh({ to }, () => {
      fresh = true;
    });
    return this.#until("Listing", () => fresh);
  }

  async #catchUp(to: Address | undefined): Promise<void> {
    await this.#refresh(to);
    await this.#until("Listing", () => this.#membership.catalog.complete);
  }

  /** Resolves with what `find` gives, once that is something. Rejects when the room closes. */
  #until<T>(
    what: string,
    find: () => T | false | undefined,
    { timeout = Infinity, signal }: WaitOptions = {},
  ): Promise<T> {
    checkNumber("timeout", timeout);
    return new Promise((resolve, reject) => {
      const undo: (() => void)[] = [() => this.#waits.delete(check)];
      const end = (error: ToolError | undefined, found?: T): void => {
        for (const each of undo) each();
        if (error) reject(error);
        else resolve(found as T);
      };
      const check = (): void => {
        const cancelled = signal?.aborted
          ? new ToolError("cancelled", `${what} was cancelled.`, { cause: signal.reason })
          : undefined;
        const error = this.#membership.reason ?? cancelled;
        const found = error ? undefined : find();
        if (error || found) end(error, found as T);
      };
      if (signal) undo.push(onAbort(signal, check));
      if (timeout < Infinity)
        undo.push(
          this.#resources.clock.after(timeout, () => end(new ToolError("timeout", `${what} took over ${timeout} ms.`))),
        );
      this.#waits.add(check);
      check();
    });
  }

  #changed(): void {
    const { status, catalog, reason } = this.#membership;
    for (const check of this.#waits) check();
    if (reason) this.#resolveClosed(reason);
    this.#tell("status", status, () => status);
    this.#tell("toolkits", catalog.toolkitsVersion, () => this.toolkits());
    this.#tell("participants", catalog.peersVersion, () => this.#participants());
  }

  #tell(event: keyof RoomEvents, version: string | number, value: () => unknown): void {
    if (this.#told[event] === version) return;
    Object.assign(this.#told, { [event]: version });
    const listeners = [...this.#listeners[event]];
    const argument = listeners.length > 0 && value();
    for (const listener of listeners)
      callUser(this.#resources, `A ${event} listener`, () => listener(argument as never));
  }
}
