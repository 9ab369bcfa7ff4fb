// What the SDK in `src/` needs of Node: a clock, MessagePack, a validator, tracing and the terminal.
import { Packr } from "msgpackr/pack";
import type { Pack } from "../protocol/wire/envelope.js";
import type { Runtime } from "../src/room/runtime.js";
import { participantClock } from "./clock.js";
import { validator } from "./schema/validator.js";
import { loadTracing } from "./tracing/load.js";

const packr = new Packr({ useRecords: false, variableMapSize: true, encodeUndefinedAsNil: true });

/** msgpackr gives a view of a shared slab, which a kept envelope would keep alive. */
export const pack: Pack = (value, lent) => (lent ? packr.pack(value) : new Uint8Array(packr.pack(value)));

/** Kept, since even an `import()` of what is loaded already goes through the module loader and its hooks. */
let serving: ReturnType<Runtime["serving"]> | undefined;

export const runtime: Runtime = {
  clock: participantClock,
  pack,
  validator,
  allocate: (size) => (size < 4096 ? new Uint8Array(size) : new Uint8Array(Buffer.allocUnsafeSlow(size).buffer)),
  approveAtTerminal: async (request, ctx) =>
    (await import("./system/terminal-approval.js")).approveAtTerminal(request, ctx),
  loadTracing,
  serving() {
    serving ??= import("../src/room/serving.js").catch((error: unknown) => {
      serving = undefined;
      throw error;
    });
    return serving;
  },
};
