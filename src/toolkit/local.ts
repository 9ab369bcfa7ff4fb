import { messageOf, ToolError } from "../../protocol/errors.js";
import { type Invoker, relay } from "../call/invoke.js";
import type { CallOptions } from "../call/options.js";
import type { Runtime } from "../runtime.js";
import type { CompiledToolkit } from "./compile.js";
import type { Loop } from "./loop.js";

/** A toolkit's `call` and `stream`. */
export function localInvoker(runtime: Runtime, kit: CompiledToolkit): Invoker {
  // A toolkit is about to be hosted or called, so its code can load while the page connects. A failure shows then.
  runtime.serving().catch(() => {});
  const open = async (): Promise<Loop> => {
    try {
      const [{ Loop }] = await Promise.all([runtime.serving(), kit.prepare(runtime.validator)]);
      return new Loop(runtime, kit);
    } catch (cause) {
      throw new ToolError("failed", messageOf(cause), { cause });
    }
  };
  const nameOf = (tool: string): string => `${kit.description.name}.${tool}`;
  return {
    async call(tool: string, input?: unknown, options?: CallOptions) {
      const loop = await open();
      try {
        return await loop.invoker.call(nameOf(tool), input, options);
      } catch (error) {
        throw loop.explain(error as ToolError);
      } finally {
        loop.close();
      }
    },
    stream: (tool, input, options) =>
      relay(async function* (opened) {
        const loop = await open();
        try {
          yield* opened(loop.invoker.stream(nameOf(tool), input, options));
        } catch (error) {
          throw loop.explain(error as ToolError);
        } finally {
          loop.close();
        }
      }),
  };
}
