import { messageOf } from "../../../../protocol/errors.js";
import { formatIssues } from "../../../../protocol/json-value.js";
import { findIssues, readSchema } from "../../../../src/schema/engine.js";
import type { Check } from "../../../../src/schema/validator.js";
import type { Item, OutputSchema, Reply } from "./messages.js";

const MAX_KEPT = 128;
/** By their schema's JSON, through all of this thread's runs. */
const kept = new Map<string, Check>();

/** The interpreter, because loading a code generator would cost each thread more than it saves on most programs. */
function checkOf(json: string): Check {
  try {
    const rule = readSchema(JSON.parse(json));
    return (value) => findIssues(rule, value);
  } catch (error) {
    return () => [{ path: [], message: `its schema is broken: ${messageOf(error)}` }];
  }
}

/**
 * Holds results to the schemas that their hosts describe, whether or not those hosts do. It happens in the sandbox's
 * thread, because someone else's schema can take any time.
 */
export class ResultChecks {
  readonly #checks: { tool: string; check: Check }[] = [];

  add([tool, json]: OutputSchema): void {
    const check = kept.get(json) ?? checkOf(json);
    if (kept.size >= MAX_KEPT) kept.clear();
    kept.set(json, check);
    this.#checks.push({ tool, check });
  }

  /** The reply to give instead, if this one does not meet the schema at `position`. */
  refusal(text: string, position: number): string | undefined {
    const schema = this.#checks[position];
    if (!schema) return undefined;
    const [id, ...reply] = JSON.parse(text) as Reply;
    for (const [kind, value] of reply[0] === "list" ? reply[1] : [reply as Item]) {
      const issues = kind === "value" && schema.check(value ?? null);
      if (!issues) continue;
      const message = `The output of ${schema.tool} is invalid: ${formatIssues(issues)}`;
      const fields = { code: "invalid_output", message, started: "yes", retryable: false, issues };
      return JSON.stringify([id, "error", fields] satisfies Reply);
    }
    return undefined;
  }
}
