import { posix } from "node:path";
import { isToolError, type Room, type RoomToolkit, ToolError } from "../../index.js";
import type { Listing } from "../../toolkits/files/contract.js";
import { UsageError } from "../exit.js";
import { toolkitsAt } from "../room.js";
import type { Side } from "./side.js";

const PAGE = 1000;
const NAMED_IN_ERROR = 10;

export interface RemoteFlags {
  toolkit?: string;
}

/** `peer` is a participant's id or name, or else a toolkit's name. Empty, it is the one host of the toolkit. */
async function findToolkit(room: Room, peer: string, flags: RemoteFlags): Promise<RoomToolkit> {
  const { toolkit = "files" } = flags;
  const own = peer ? (await toolkitsAt(room, peer)).toolkits : [];
  const found =
    own.length > 0
      ? own.filter(({ name }) => name === toolkit)
      : room.toolkits().filter(({ name }) => name === (peer || toolkit) && name === (flags.toolkit ?? name));
  const named = (kits: RoomToolkit[], label: (kit: RoomToolkit) => string) =>
    kits.slice(0, NAMED_IN_ERROR).map(label).join(", ");
  const [first] = found;
  if (!first && own.length > 0) {
    const message = `${peer} hosts no toolkit ${toolkit}. Choose one with --toolkit: ${named(own, ({ name }) => name)}.`;
    throw new ToolError("not_found", message);
  }
  if (!first) {
    const hosts = room.toolkits().filter(({ name }) => name === toolkit);
    const advice =
      hosts.length > 0
        ? `Try ${named(hosts, ({ host }) => host.name || host.id)}.`
        : "Start one with: toolroom host --files FOLDER";
    throw new ToolError(
      "not_found",
      `No ${peer ? `peer ${JSON.stringify(peer)}` : "peer"} offers you a folder. ${advice}`,
    );
  }
  if (found.length === 1 || found.every(({ pool }) => pool)) return first;
  const hosts = named(found, ({ host }) => `${host.id}${host.name ? ` (${host.name})` : ""}`);
  throw new ToolError("ambiguous", `${found.length} peers host ${first.name}. Put one before the colon: ${hosts}.`);
}

export async function remote(room: Room, peer: string, flags: RemoteFlags, signal: AbortSignal): Promise<Side> {
  const kit = await findToolkit(room, peer, flags);
  const options = { to: { id: kit.host.id }, signal };
  const has = (tool: string): boolean => kit.tools.some(({ name }) => name === tool);
  const named = (tool: string): string => {
    if (has(tool)) return `${kit.name}.${tool}`;
    const cause = tool === "write" ? "Its host was started without --write" : "It is no folder";
    throw new ToolError(
      "denied",
      `${kit.name}.${tool} is not offered to you. ${cause}, or your token lacks the grant.`,
    );
  };
  const list = (input: object) => room.call(named("list"), input, options) as Promise<Listing>;
  return {
    label: (path) => `${peer}:${path}`,
    join: (folder, name) => (folder === "." ? name : `${folder.replace(/\/$/, "")}/${name}`),
    nameOf: (path) => (posix.basename(path) === ".." ? "." : posix.basename(path) || "."),
    async typeOf(path) {
      // A token may grant a single tool.
      if (!has("list")) return /(^|\/)\.?$/.test(path) ? "directory" : "file";
      try {
        const listing = await list({ path, limit: 1 });
        const [first] = listing.entries;
        return first?.path === listing.path ? first.type : "directory";
      } catch (error) {
        if (isToolError(error) && error.code === "not_found" && error.started === "yes") return undefined;
        throw error;
      }
    },
    async *entries(path) {
      let after: string | undefined;
      do {
        const { entries, next } = await list({ path, limit: PAGE, after });
        if (next !== undefined && next === after) throw new UsageError(`The listing of ${peer}:${path} does not end.`);
        yield* entries;
        after = next;
      } while (after !== undefined);
    },
    identify: async (path) => `${kit.host.id}/${kit.name}${posix.resolve("/", path)}`,
    makeFolder: async () => false,
    read: (path) => room.stream(named("read"), { path }, options),
    write: (path, parts) => room.call(named("write"), parts, { ...options, params: { path } }),
  };
}
