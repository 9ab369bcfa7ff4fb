import { notFound } from "../../protocol/near-names.js";
import type { Address, Room, RoomToolkit, ToolDescription, ToolError } from "../index.js";

const REPORT_TIMEOUT = 1000;

/** The toolkits on offer, or those of one participant, as the server knows them now. */
export async function freshToolkits(room: Room, to?: Address): Promise<RoomToolkit[]> {
  await room.toolkitsOf(to ?? room.self);
  return room.toolkits({ to });
}

/** The description of `toolkit.tool`, if the catalog has it yet. Choosing among its hosts is left to the call. */
export function knownTool(room: Room, name: string, to?: Address): ToolDescription | undefined {
  for (const kit of room.toolkits({ to })) {
    const wanted = name.startsWith(`${kit.name}.`) && name.slice(kit.name.length + 1);
    const tool = wanted && kit.tools.find((each) => each.name === wanted);
    if (tool) return tool;
  }
  return undefined;
}

/** The same, after asking the server if need be. Throws `not_found`. */
export async function findTool(room: Room, name: string, to?: Address): Promise<ToolDescription> {
  const known = knownTool(room, name, to);
  if (known) return known;
  const toolkits = await freshToolkits(room, to);
  const tool = knownTool(room, name, to);
  if (tool) return tool;
  const names = toolkits.flatMap((kit) => kit.tools.map((each) => `${kit.name}.${each.name}`));
  throw notFound(name, names, to ? " at that participant" : "");
}

/** Makes a call that cannot find a host, since nobody has that id, so that the server hears of the try. Never rejects. */
export async function reportMiss(room: Room, name: string): Promise<void> {
  await room.call(name, undefined, { to: { id: "" }, timeout: REPORT_TIMEOUT }).catch(() => {});
}

/** `findTool` for a call. */
export function toolToCall(room: Room, name: string, to?: Address): Promise<ToolDescription> {
  return findTool(room, name, to).catch(async (error: ToolError) => {
    if (error.code === "not_found") await reportMiss(room, name);
    throw error;
  });
}

/** The participant that a client names by id or by name. The id comes first, because a name is anyone's to take. */
export async function addressOf(room: Room, to: string): Promise<Address> {
  return (await room.toolkitsOf({ id: to })).length > 0 ? { id: to } : { name: to };
}
