import { matches, PERSON_TOOLKIT } from "../../../protocol/values/grants.js";
import { notFound } from "../../../protocol/values/near-names.js";
import { grantedAddresses } from "../../../src/agent/shared.js";
import { type Address, type Context, type RoomToolkit, type ToolDescription, ToolError } from "../../index.js";
import type { ToolList } from "./sandbox/messages.js";

export interface Policy {
  /** The code toolkit's own. */
  readonly name: string;
  readonly allow: readonly string[];
}

/** One for each name, in order, with only the tools that `keeps` their `toolkit.tool`. */
export function selectToolkits(all: readonly RoomToolkit[], keeps: (name: string) => boolean): RoomToolkit[] {
  const byName = new Map<string, RoomToolkit>();
  for (const kit of all) {
    const earlier = byName.get(kit.name)?.tools ?? [];
    const known = new Set(earlier.map(({ name }) => name));
    const added = kit.tools.filter(({ name }) => !known.has(name) && keeps(`${kit.name}.${name}`));
    if (added.length > 0) byName.set(kit.name, { ...kit, tools: [...earlier, ...added] });
  }
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Whether a tool is among `patterns`, each of which names a toolkit or matches `toolkit.tool`. */
export function isAmong(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => matches(pattern, name) || name.startsWith(`${pattern}.`));
}

/** A tool that a program may call, and the address that keeps the call among the hosts that it may use. */
export interface Found {
  readonly tool: ToolDescription;
  readonly to: Address | undefined;
}

/** The tools that one user's program may call. */
export class CallableTools {
  readonly toolkits: RoomToolkit[];
  readonly #ctx: Context;
  readonly #policy: Policy;
  readonly #listed: Map<string, Found>;
  /** Whose grants `#listed` was made from. They change when the caller comes back with another token. */
  readonly #caller: Context["caller"];

  constructor(ctx: Context, policy: Policy) {
    this.#ctx = ctx;
    this.#policy = policy;
    this.#caller = ctx.caller;
    const { granted, found } = this.#at(undefined);
    this.toolkits = selectToolkits(granted, () => true);
    this.#listed = found;
  }

  catalog(): ToolList {
    return this.toolkits.map(({ name, tools }) => [name, tools.map((tool) => [tool.name, tool.output.stream])]);
  }

  lists(name: string): boolean {
    return this.#listed.has(name);
  }

  /** Throws `denied` or `not_found`. It is a promise only for a tool that is not known to be there. */
  find(name: string, to: Address | undefined): Found | Promise<Found> {
    const listed = to || this.#caller !== this.#ctx.caller ? undefined : this.#listed.get(name);
    if (listed) return listed;
    const refusal = this.#refusal(name);
    if (refusal) throw denied(name, refusal);
    return this.#at(to).found.get(name) ?? this.#lookUp(name, to);
  }

  async #lookUp(name: string, to: Address | undefined): Promise<Found> {
    const { room } = this.#ctx;
    // Its answer comes after any news of the room's toolkits.
    await room?.toolkitsOf(to ?? room.self);
    const { all, found } = this.#at(to);
    const tool = found.get(name);
    if (tool) return tool;
    // Outside the caller's grant the answer is the same whether there is such a tool or not.
    const isThere = all.some((kit) => kit.tools.some((each) => `${kit.name}.${each.name}` === name));
    const isOwn = all.some((kit) => kit.personal && name.startsWith(`${kit.name}.`));
    if (isThere || !(isOwn || this.#ctx.callerMayCall(name, this.#ctx.user)))
      throw denied(name, "the token of its user or its caller does not grant it");
    throw notFound(name, found.keys(), to ? " at that participant" : "");
  }

  /** `all` is what the sandbox itself could call for this user. A draining host counts, and answers `unavailable`. */
  #at(to: Address | undefined): { all: RoomToolkit[]; granted: RoomToolkit[]; found: Map<string, Found> } {
    const ctx = this.#ctx;
    const all = ctx.toolkits({ to, draining: true });
    // Acting for a user adds nothing to the caller's own grant.
    const isUser = !ctx.onBehalfOf;
    const permitted = ctx.toolkits({ to, draining: true, withinGrants: true }).map((kit) => {
      const tools = kit.tools.filter(({ name }) => isUser || ctx.callerMayCall(`${kit.name}.${name}`, kit.host));
      return { ...kit, tools };
    });
    const granted = permitted.map((kit) => ({
      ...kit,
      tools: kit.tools.filter(({ name }) => !this.#refusal(`${kit.name}.${name}`)),
    }));
    const found = new Map<string, Found>();
    const addressOf = grantedAddresses(permitted, all, to);
    for (const kit of granted) {
      const address = addressOf(kit);
      for (const tool of kit.tools) {
        const name = `${kit.name}.${tool.name}`;
        if (!found.has(name)) found.set(name, { tool, to: address });
      }
    }
    return { all, granted, found };
  }

  #refusal(name: string): string | undefined {
    // A host may ask a person, who would take the program's words for the host's.
    if (name.startsWith(`${PERSON_TOOLKIT}.`)) return "only a tool can ask a person";
    if (name.startsWith(`${this.#policy.name}.`)) return "programs do not nest";
    return isAmong(this.#policy.allow, name) ? undefined : "it is not on this toolkit's allow-list";
  }
}

const denied = (name: string, why: string) => new ToolError("denied", `A program may not call ${name}: ${why}.`);
