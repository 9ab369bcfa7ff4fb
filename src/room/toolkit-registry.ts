// The toolkits that a participant hosts, and what the server knows of them. Each version of a toolkit serves calls from
// the moment at which the server accepts it, and all are registered again on every connection. A withdrawn toolkit stays,
// marked as draining, until its running calls have ended.
import { messageOf, ToolError } from "../../protocol/values/errors.js";
import { checkNumber } from "../../protocol/values/limits.js";
import { splitName } from "../../protocol/values/names.js";
import { refuseUnknownFields } from "../../protocol/values/near-names.js";
import { REGISTER, UNREGISTER } from "../../protocol/wire/frames.js";
import { type Description, type Registration, TOOLKIT_FLAGS, type Welcome } from "../../protocol/wire/messages.js";
import { disposable } from "../async/disposable.js";
import type { CallResources } from "../call/resources.js";
import type { Host } from "../host/host.js";
import type { HostMemory } from "../host/host-memory.js";
import { HostedToolkit } from "../host/hosted-toolkit.js";
import { runnableOf } from "../host/runnable.js";
import type { Slots } from "../host/slots.js";
import { compiledOf } from "../toolkit/compiled-of.js";
import type { ToolDescription, ToolkitDescription } from "../toolkit/description.js";
import type { Hosted, HostOptions, LeaveOptions } from "../toolkit/host-options.js";
import { versionsOf } from "../toolkit/live.js";
import type { AnyToolkit } from "../toolkit/toolkit.js";
import type { ServerRequests } from "./server-requests.js";

const DEFAULT_DRAIN = 10_000;

const FLAGS = ["listed", "pool", "personal", "exposeErrors"] as const;
const FIELDS = [...FLAGS, "concurrency", "approve", "keys", "secrets", "onCallEnd"];

/** Where the toolkits serve calls: a participant's one room, or the rooms of a service that are awake. */
export interface ToolkitHosts {
  readonly resources: CallResources;
  readonly memory: HostMemory;
  all(): Iterable<Host>;
  /** Resolves when the participant's own catalog has its changes, or its link is lost. A service has no one catalog. */
  readonly showChanges?: () => Promise<void>;
  /** Only a service shares its slots out among rooms. */
  slotsFor?(toolkit: string, options: HostOptions): Slots;
}

/** A service's go to every node. */
export type RegistryRequests = Pick<ServerRequests, "send" | "tell">;

interface Entry {
  readonly name: string;
  readonly toolkit: HostedToolkit;
  readonly options: HostOptions;
  /** The versions that the server has not answered yet, oldest first. The first is being registered. */
  readonly changes: Change[];
  state: "starting" | "hosted" | "stopped";
  /** Calls of `host` and `update` that have not settled. */
  updates: number;
  /** Set while it is a live toolkit. */
  catchUp?: () => Promise<void>;
  unfollow?: () => void;
}

interface Change {
  readonly kit: HostedToolkit["kit"];
  prepared: boolean;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

function writeDescription({ name: _, tools, ...about }: ToolkitDescription): Required<Description> {
  // JSON has no Infinity, and would write null.
  const text = ({ name: _, idleTimeout, ...tool }: ToolDescription): string =>
    JSON.stringify({ ...tool, idleTimeout: idleTimeout === Infinity ? "none" : idleTimeout });
  return { about: JSON.stringify(about), tools: tools.map((tool) => [tool.name, text(tool)]) };
}

export class ToolkitRegistry {
  readonly #entries = new Map<string, Entry>();
  /** Withdrawn toolkits that still serve the calls which were running, the latest last. */
  readonly #draining = new Set<Entry>();
  readonly #resources: CallResources;
  readonly #requests: RegistryRequests;
  readonly #hosts: ToolkitHosts;
  readonly #tab: Registration["tab"];
  #lastName = "";
  #lastToolkit = "";

  constructor(requests: RegistryRequests, hosts: ToolkitHosts, tab?: Registration["tab"]) {
    this.#tab = tab;
    this.#resources = hosts.resources;
    this.#requests = requests;
    this.#hosts = hosts;
  }

  get idle(): boolean {
    return [...this.#draining].every(({ toolkit }) => toolkit.idle);
  }

  toolkitOf(name: string): HostedToolkit | undefined {
    if (name !== this.#lastName) [this.#lastName, this.#lastToolkit] = [name, splitName(name)[0]];
    const entry = this.#entries.get(this.#lastToolkit);
    return (entry?.state === "hosted" ? entry : this.#drainingAs(this.#lastToolkit))?.toolkit;
  }

  async host(kit: AnyToolkit, options: HostOptions = {}): Promise<Hosted> {
    refuseUnknownFields("host", options, FIELDS);
    refuseUnknownFields("keys", options.keys ?? {}, ["ttl", "store"]);
    checkNumber("concurrency", options.concurrency, 1);
    for (const name of FLAGS) {
      if (typeof (options[name] ?? false) !== "boolean") throw new TypeError(`${name} must be a boolean.`);
    }
    checkNumber("keys.ttl", options.keys?.ttl, 1);
    if (typeof options.secrets === "string")
      throw new TypeError("secrets must be a list, or a function that gives one.");
    const compiled = runnableOf(compiledOf(versionsOf(kit)?.latest ?? kit));
    const { name } = kit;
    if (this.#entries.has(name))
      throw new TypeError(`This participant hosts ${name} already. Use hosted.update(kit) to replace it.`);
    const entry: Entry = {
      name,
      toolkit: new HostedToolkit(compiled, options, this.#hosts.slotsFor?.(name, options)),
      options,
      changes: [],
      state: "starting",
      updates: 0,
    };
    this.#entries.set(name, entry);
    try {
      await this.#follow(entry, kit);
    } catch (error) {
      if (this.#entries.get(name) === entry) this.#entries.delete(name);
      void this.#unregister(name);
      throw error;
    }
    const show = this.#hosts.showChanges;
    const update = (next: AnyToolkit): Promise<void> => this.#follow(entry, next).then(show);
    const stop = (leave?: LeaveOptions): Promise<void> => this.#stop(entry, leave).then(show);
    await show?.();
    return disposable({ name, update, stop }, stop);
  }

  welcomed({ features }: Welcome, requests = this.#requests): void {
    // An older server would offer it to everyone.
    for (const entry of features?.includes(TOOLKIT_FLAGS) ? this.#draining : [])
      this.#register(entry, entry.toolkit.kit, () => {}, requests);
    for (const entry of this.#entries.values()) {
      if (entry.state === "hosted") {
        this.#register(
          entry,
          entry.toolkit.kit,
          (error) => {
            if (error) this.#resources.logger.warn(`${entry.name} is not hosted on this connection. ${error.message}`);
          },
          requests,
        );
      }
      this.#registerChange(entry, requests);
    }
  }

  /** Withdraws every toolkit. They all stay for the calls that are running, and this resolves when those have ended. */
  async stopAll(options?: LeaveOptions): Promise<void> {
    const entries = [...this.#entries.values()];
    for (const entry of entries) this.#withdraw(entry);
    for (const { toolkit } of this.#draining) toolkit.state = "closing";
    for (const { name } of entries) this.#requests.send(UNREGISTER, { name, draining: true });
    await this.#drain([...this.#draining], options);
  }

  /** Changes to `kit` and, if it is live, to each later version. Versions that come during a change are skipped. */
  async #follow(entry: Entry, kit: AnyToolkit): Promise<void> {
    const versions = versionsOf(kit);
    let sent = versions?.latest ?? kit;
    entry.updates++;
    try {
      await this.#change(entry, sent);
      entry.unfollow?.();
      entry.catchUp = undefined;
      if (!versions || entry.state === "stopped") return;
      let busy = false;
      const catchUp = async (): Promise<void> => {
        if (busy) return;
        busy = true;
        // A version that was sent behind the user's own update would undo it.
        while (sent !== versions.latest && entry.updates === 0 && versions.followers.has(catchUp)) {
          sent = versions.latest;
          await this.#change(entry, sent).catch((error: unknown) =>
            this.#resources.logger.warn(`${entry.name} keeps its earlier tools. ${messageOf(error)}`),
          );
        }
        busy = false;
      };
      versions.followers.add(catchUp);
      entry.catchUp = catchUp;
      entry.unfollow = () => versions.followers.delete(catchUp);
    } finally {
      entry.updates--;
      void entry.catchUp?.();
    }
  }

  async #change(entry: Entry, kit: AnyToolkit): Promise<void> {
    const compiled = runnableOf(compiledOf(kit));
    if (kit.name !== entry.name)
      throw new TypeError(`An update keeps the name ${entry.name}. Host ${kit.name} on its own.`);
    if (entry.state === "stopped") throw new ToolError("unavailable", `${entry.name} has been stopped.`);
    await new Promise<void>((resolve, reject) => {
      const change: Change = { kit: compiled, prepared: false, resolve, reject };
      entry.changes.push(change);
      compiled.prepare(this.#resources.validator).then(
        () => {
          change.prepared = true;
          if (entry.changes[0] === change) this.#registerChange(entry);
        },
        (error: unknown) => this.#settle(entry, change, error),
      );
    });
  }

  #registerChange(entry: Entry, requests = this.#requests): void {
    const [change] = entry.changes;
    // The server answers before it tells anyone else, so the new version is in place for its first call.
    if (change?.prepared) this.#register(entry, change.kit, (error) => this.#settle(entry, change, error), requests);
  }

  #settle(entry: Entry, change: Change, error: unknown): void {
    const index = entry.changes.indexOf(change);
    if (index < 0) return;
    entry.changes.splice(index, 1);
    if (error) change.reject(error);
    else {
      entry.toolkit.kit = change.kit;
      entry.state = "hosted";
      this.#reportSlots(entry);
      change.resolve();
    }
    if (index === 0) this.#registerChange(entry);
  }

  #register(
    entry: Entry,
    kit: HostedToolkit["kit"],
    then: (error: ToolError | undefined) => void,
    requests: RegistryRequests,
  ): void {
    const { name, options, toolkit } = entry;
    const { listed, pool = false, personal = !pool && this.#resources.personal === true } = options;
    const registration: Registration = {
      name,
      listed: listed !== false,
      pool,
      personal,
      draining: entry.state === "stopped",
      ...(this.#tab && { tab: this.#tab }),
      ...writeDescription(kit.description),
    };
    requests.send(REGISTER, registration, (error, reply) => {
      // A token can make it personal whatever we say.
      if (!error) toolkit.personal = personal || reply.personal === true;
      then(error);
    });
  }

  #drainingAs(name: string): Entry | undefined {
    return [...this.#draining].findLast((entry) => entry.name === name);
  }

  async #stop(entry: Entry, options: LeaveOptions | undefined): Promise<void> {
    const { name, toolkit, state } = entry;
    checkNumber("drain", options?.drain);
    this.#withdraw(entry);
    if (toolkit.idle) this.#draining.delete(entry);
    else {
      if (state !== "stopped") this.#requests.send(UNREGISTER, { name, draining: true });
      await this.#drain([entry], options);
    }
    await this.#unregister(name);
  }

  #withdraw(entry: Entry): void {
    if (entry.state === "stopped") return;
    if (entry.state === "hosted") this.#draining.add(entry);
    entry.state = "stopped";
    entry.unfollow?.();
    this.#entries.delete(entry.name);
    // It was overtaken, not refused: there is nothing for its caller to handle.
    for (const change of entry.changes.splice(0)) change.resolve();
    if (entry.toolkit.isPool) this.#hosts.memory.leftPool(entry.name);
    entry.toolkit.withdraw();
    this.#reportSlots(entry);
  }

  #reportSlots({ name }: Entry): void {
    for (const { context } of this.#hosts.all()) context.slotsChanged(name);
  }

  /** Unless the name is in use again. Resolves when the server has it, or the link is lost: the next will not register it. */
  #unregister(name: string): Promise<void> | undefined {
    if (this.#entries.has(name)) return undefined;
    return this.#requests.tell(UNREGISTER, { name, draining: this.#drainingAs(name) !== undefined });
  }

  /** Waits until none of `entries` has a call, or their time is up. Then it ends what is left. */
  async #drain(entries: Entry[], { drain = DEFAULT_DRAIN }: LeaveOptions = {}): Promise<void> {
    const toolkits = new Set(entries.map(({ toolkit }) => toolkit));
    let cancel: (() => void) | undefined;
    await new Promise<void>((resolve) => {
      cancel = this.#resources.clock.after(drain, resolve);
      // One that was idle may since have got a call from another.
      const check = (): void => {
        const busy = [...toolkits].find(({ idle }) => !idle);
        if (busy) busy.whenIdle(check);
        else resolve();
      };
      check();
    });
    cancel?.();
    for (const entry of entries) this.#draining.delete(entry);
    for (const toolkit of toolkits) toolkit.endDetached();
    for (const host of this.#hosts.all()) host.endWorkOf(toolkits);
  }
}
