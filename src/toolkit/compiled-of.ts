import { type CompiledToolkit, compileToolkit } from "./compile.js";
import { compiledToolkits, isToolkit } from "./define-toolkit.js";
import type { AnyToolkit } from "./toolkit.js";

/** What a host needs of a toolkit. One that another copy of the package made is compiled now. */
export function compiledOf(kit: AnyToolkit): CompiledToolkit {
  if (!isToolkit(kit))
    throw new TypeError("That is no toolkit. Make one with toolkit({ name, tools }), or await its promise.");
  const compiled = compiledToolkits.get(kit) ?? compileToolkit(kit);
  compiledToolkits.set(kit, compiled);
  return compiled;
}
