import { type CompiledToolkit, compileToolkit } from "./compile.js";
import type { ToolContract } from "./tool.js";
import type { AnyToolkit, Contract, DefineToolkit, ToolkitDefinition, ToolkitOptions, Tools } from "./toolkit.js";

// Registered, so that a toolkit made with another copy of the package, as `toolroom host` may meet, can be hosted.
const TOOLKIT = Symbol.for("toolroom.toolkit");
export const compiledToolkits = new WeakMap<object, CompiledToolkit>();

/** Whether `toolkit()` made this value, in this copy of the package or another. */
export function isToolkit(value: unknown): value is AnyToolkit {
  return value instanceof Object && TOOLKIT in value;
}

/** Checks a toolkit's description, which `toolkit(contract, handlers)` implements and `room.toolkit(contract)` calls. */
export function contract<const T extends Tools>(definition: Contract<T>): Contract<T> {
  compileToolkit(definition);
  return definition;
}

/** Makes `toolkit`. `localCalls` gives each toolkit its `call` and `stream`, which need a platform to run on. */
export function toolkitFor(localCalls: (kit: CompiledToolkit) => object): DefineToolkit {
  return ((given: ToolkitDefinition<Tools>, handlers?: Record<string, unknown>, options?: ToolkitOptions) => {
    const implement = ([name, tool]: [string, ToolContract]) => {
      const run = handlers?.[name];
      // Every object inherits a `toString`, which is no handler.
      const own = typeof run === "function" && run !== ({} as Record<string, unknown>)[name];
      return [name, { ...tool, run: own && run.bind(handlers) }];
    };
    const definition =
      handlers && given.tools
        ? { ...given, ...options, tools: Object.fromEntries(Object.entries(given.tools).map(implement)) }
        : given;
    const compiled = compileToolkit(definition);
    for (const [name, tool] of compiled.tools) {
      if (typeof tool.definition.run !== "function") throw new TypeError(`Tool ${name} has no run function.`);
    }
    const kit = { ...definition, ...localCalls(compiled), [TOOLKIT]: true };
    compiledToolkits.set(kit, compiled);
    return kit;
  }) as unknown as DefineToolkit;
}
