// Where offered tools come from, in the shape that `agentTools` reads.
import { splitName } from "../../protocol/values/names.js";
import type { AnyToolkit, CallOptions, Room, RoomToolkit, Toolkit } from "../../src/index.js";
import { compiledOf } from "../../src/toolkit/compiled-of.js";
import { isToolkit } from "../../src/toolkit/define-toolkit.js";
import { versionsOf } from "../../src/toolkit/live.js";
import { bridged } from "./model-context.js";

export interface ToolSource {
  readonly room: Pick<Room, "toolkits" | "toolkitsOf" | "call" | "stream"> & Partial<Pick<Room, "self">>;
  /** Gives the function that stops it. */
  watch(changed: () => void, ended: () => void): () => void;
}

export function sourceOf(given: Room | AnyToolkit): ToolSource {
  if (isToolkit(given)) return ofToolkit(given);
  if (typeof given?.toolkits === "function") return ofRoom(given);
  throw new TypeError("offerWebMcp takes a toolkit or a room. Was its promise awaited?");
}

function ofRoom(room: Room): ToolSource {
  const isFromPage = ({ name, host }: RoomToolkit): boolean =>
    host.id === room.self.id && [...bridged.toolkits].some((kit) => kit.name === name);
  const { self, toolkitsOf, call, stream } = room;
  return {
    room: {
      self,
      toolkitsOf,
      call,
      stream,
      toolkits: (scope) => room.toolkits(scope).filter((kit) => !isFromPage(kit)),
    },
    watch(changed, ended) {
      const stops = [room.on("toolkits", changed), room.on("status", (status) => status === "closed" && ended())];
      return () => {
        for (const stop of stops) stop();
      };
    },
  };
}

function ofToolkit(kit: AnyToolkit): ToolSource {
  const versions = versionsOf(kit);
  const toolkits = () => [{ ...compiledOf(versions?.latest ?? kit).description, host: { id: "" } } as RoomToolkit];
  const local =
    (method: "call" | "stream") =>
    (name: string, input?: unknown, options?: CallOptions): never =>
      (kit as Toolkit)[method](splitName(name)[1] as never, input as never, options as never) as never;
  return {
    room: { toolkits, toolkitsOf: async () => toolkits(), call: local("call"), stream: local("stream") },
    watch(changed) {
      versions?.followers.add(changed);
      return () => void versions?.followers.delete(changed);
    },
  };
}
