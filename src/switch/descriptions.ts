import { readEnvelope, stringField } from "../../protocol/envelope.js";
import { ProtocolError, ToolError } from "../../protocol/errors.js";
import { type Grants, mayCall } from "../../protocol/grants.js";
import { formatBytes } from "../../protocol/limits.js";
import type { Description, Registration } from "../../protocol/messages.js";
import { TOOL_NAME, TOOLKIT_NAME } from "../../protocol/names.js";
import type { Session } from "./session.js";
import type { Shared } from "./settings.js";

/** The connections that may call the same tools, and so get the same catalog. */
export interface Audience {
  /** A hash of the `call` patterns. */
  readonly key: string;
  readonly grants: Grants;
  readonly sessions: Set<Session>;
}

/** One toolkit's description, kept once however many participants host it. The server never parses its JSON. */
export interface Described {
  readonly name: string;
  readonly hash: string;
  readonly tools: readonly string[];
  /** A packed `Description`. */
  readonly bytes: Uint8Array;
  readonly views: WeakMap<Audience, string>;
  holders: number;
}

export function readRegistration(bytes: Uint8Array): Registration {
  const envelope = readEnvelope(bytes);
  const { tools } = envelope;
  const name = stringField(envelope, "name") ?? "";
  const isTool = (tool: unknown): boolean =>
    Array.isArray(tool) && typeof tool[0] === "string" && TOOL_NAME.test(tool[0]) && typeof tool[1] === "string";
  if (!TOOLKIT_NAME.test(name) || !Array.isArray(tools) || !tools.every(isTool)) {
    throw new ProtocolError("A registration needs a toolkit's name and a list of named tools.");
  }
  const about = stringField(envelope, "about") ?? "{}";
  return { name, about, tools, listed: envelope.listed !== false, pool: envelope.pool === true };
}

/** The hash under which `audience` knows the part of a toolkit that it may call. Empty if that is nothing. */
export function viewOf(described: Described, audience: Audience): string {
  let view = described.views.get(audience);
  if (view === undefined) {
    const { name, hash, tools } = described;
    const count = tools.filter((tool) => mayCall(audience.grants, `${name}.${tool}`)).length;
    const all = tools.length > 0 ? count === tools.length : mayCall(audience.grants, `${name}.`);
    view = all ? hash : count > 0 ? `${hash}.${audience.key}` : "";
    described.views.set(audience, view);
  }
  return view;
}

/** The descriptions of one room, by hash. */
export class Descriptions {
  readonly #byHash = new Map<string, Described>();
  readonly #shared: Shared;

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  /** Follow it with `release`. Throws a `ToolError` at a limit. */
  hold({ name, about, tools }: Registration): Described {
    const shared = this.#shared;
    const { maxTools, maxServerBytes } = shared.limits;
    if (tools.length > maxTools) {
      throw new ToolError(
        "too_large",
        `Toolkit ${name} has ${tools.length} tools, over the server's maxTools (${maxTools}).`,
      );
    }
    const bytes = shared.pack({ name, about, tools });
    const hash = shared.hash(bytes);
    let described = this.#byHash.get(hash);
    if (!described) {
      if (shared.bytes + bytes.length > maxServerBytes) {
        throw new ToolError(
          "overloaded",
          `Toolkit ${name} would put the server over maxServerBytes (${formatBytes(maxServerBytes)}).`,
        );
      }
      described = { name, hash, tools: tools.map(([tool]) => tool), bytes, views: new WeakMap(), holders: 0 };
      this.#byHash.set(hash, described);
      shared.bytes += bytes.length;
    }
    described.holders++;
    return described;
  }

  release(described: Described): void {
    if (--described.holders > 0) return;
    this.#byHash.delete(described.hash);
    this.#shared.bytes -= described.bytes.length;
  }

  /** The packed description that `audience` knows as `view`, or an empty one. */
  read(view: string, audience: Audience): Uint8Array {
    const described = this.#byHash.get(view.split(".")[0] as string);
    if (!described || viewOf(described, audience) !== view) return this.#shared.pack({});
    if (view === described.hash) return described.bytes;
    const { about, tools = [] } = readEnvelope(described.bytes) as Description;
    return this.#shared.pack({
      about,
      tools: tools.filter(([tool]) => mayCall(audience.grants, `${described.name}.${tool}`)),
    });
  }
}
