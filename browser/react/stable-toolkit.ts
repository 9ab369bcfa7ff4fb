import type { StandardSchemaV1 } from "@standard-schema/spec";
import { toolkit } from "toolroom";
import { isSpec } from "../../protocol/values/spec.js";
import { runAround } from "../../src/async/middleware.js";
import { isStandardSchema } from "../../src/schema/standard.js";
import { compiledOf } from "../../src/toolkit/compiled-of.js";
import type { Middleware } from "../../src/toolkit/context.js";
import type { ToolDescription } from "../../src/toolkit/description.js";
import type { AnyTool } from "../../src/toolkit/tool.js";
import type { AnyToolkit } from "../../src/toolkit/toolkit.js";
import type { ComponentCalls } from "./component-calls.js";

const SIDES = ["input", "output", "params"] as const;

/** The latest version of a tool that takes and gives the same things. */
interface ToolRef {
  readonly shape: string;
  tool: AnyTool;
}

/**
 * A toolkit that a room hosts in place of those that a component makes anew at each render. It hands every call to the
 * latest of them, and itself changes only when callers would see a difference.
 */
export class StableToolkit {
  /** Another toolkit after each change that callers would see. */
  current: AnyToolkit;
  onChange: (() => void) | undefined;
  readonly #calls: ComponentCalls;
  #latest: AnyToolkit;
  #refs = new Map<string, ToolRef>();
  #described: string;

  constructor(first: AnyToolkit, calls: ComponentCalls) {
    this.#calls = calls;
    this.#latest = first;
    this.#described = this.#updateRefs();
    this.current = this.#build();
  }

  follow(next: AnyToolkit): void {
    if (next === this.#latest) return;
    this.#latest = next;
    const described = this.#updateRefs();
    if (described === this.#described) return;
    this.#described = described;
    this.current = this.#build();
    this.onChange?.();
  }

  /**
   * A tool of another shape gets a new `ToolRef`. Until the server has the new description, calls are still checked against
   * the old one, and must not reach a `run` that expects something else.
   */
  #updateRefs(): string {
    const { description } = compiledOf(this.#latest);
    const refs = description.tools.map((described): [string, ToolRef] => {
      const tool = this.#latest.tools[described.name] as AnyTool;
      const shape = shapeOf(described, tool);
      const ref = this.#refs.get(described.name);
      return [described.name, ref?.shape === shape ? Object.assign(ref, { tool }) : { shape, tool }];
    });
    this.#refs = new Map(refs);
    return JSON.stringify([description, this.#latest.validation, refs.map(([, ref]) => ref.shape)]);
  }

  #build(): AnyToolkit {
    const around: Middleware = (call, next) => runAround(this.#latest.middleware ?? [], call, next);
    const tools = [...this.#refs].map(([name, ref]) => [
      name,
      forwarding(`${this.#latest.name}.${name}`, ref, this.#calls),
    ]);
    return toolkit({ ...this.#latest, tools: Object.fromEntries(tools), middleware: [around] });
  }
}

const schemaOf = (side: unknown): unknown => (isSpec(side) ? side.schema : side);

function shapeOf(described: ToolDescription, tool: AnyTool): string {
  const sides = SIDES.map((side) => [described[side], isStandardSchema(schemaOf(tool[side]))]);
  return JSON.stringify([sides, described.approval, typeof tool.approval, tool.approver]);
}

function forwarding(name: string, ref: ToolRef, calls: ComponentCalls): AnyTool {
  const tool: AnyTool = { ...ref.tool, run: (input, ctx) => calls.run(name, ref.tool, input, ctx) };
  const { approval } = tool;
  if (typeof approval === "function")
    tool.approval = (input, ctx) => (ref.tool.approval as typeof approval)(input, ctx);
  for (const side of SIDES) {
    const given = tool[side];
    if (!isStandardSchema(schemaOf(given))) continue;
    // Refinements are closures too, and no part of the description.
    const standard = () => (schemaOf(ref.tool[side]) as StandardSchemaV1)["~standard"];
    const { jsonSchema } = standard() as { jsonSchema?: unknown };
    const validate = (value: unknown) => standard().validate(value);
    const schema = { "~standard": { version: 1, vendor: "toolroom", jsonSchema, validate } };
    tool[side] = isSpec(given) ? { ...given, schema } : schema;
  }
  return tool;
}
