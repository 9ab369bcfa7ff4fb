import { isRecord } from "../../../protocol/content.js";
import { ToolError } from "../../../protocol/errors.js";
import { matchesAny } from "../../../protocol/grants.js";
import { checkNumber } from "../../../protocol/limits.js";
import { isSource } from "../../call/streaming-end.js";
import type { Middleware, ToolCall } from "../../toolkit/context.js";
import { checkPatterns, refuseUnknown } from "../known-options.js";
import { checkedStream } from "./checked-stream.js";
import { mapText } from "./map-text.js";
import { through } from "./through.js";

/** `true` and `undefined` let the value pass, and `false` denies it without a reason. */
export type GuardVerdict = boolean | undefined | { deny: string } | { replace: unknown };

/** A function of one content, or a rule for all the text in it. */
export type Guard =
  | ((value: unknown, call: Omit<ToolCall, "input">) => GuardVerdict | PromiseLike<GuardVerdict>)
  | { pattern: RegExp; deny: string; replace?: undefined }
  | { pattern: RegExp; replace: string; deny?: undefined };

export interface GuardrailOptions {
  /** In order, each on what the one before let pass. */
  input?: Guard | readonly Guard[];
  output?: Guard | readonly Guard[];
  /** `toolkit.tool` patterns of the tools to guard. Default: all. */
  tools?: readonly string[];
  /** The longest match that is sure to be seen whole in a text stream. 0 checks each item alone. Default 256. */
  overlap?: number;
}

type GuardFunction = Extract<Guard, (...args: never) => unknown>;

/**
 * Middleware that denies or changes what goes into a tool and what comes out. A guard that throws fails the call.
 *
 * @example
 * guardrails({ input: { pattern: /drop table/i, deny: "Read only." }, output: { pattern: /\d{16}/, replace: "[card]" } })
 */
export function guardrails(options: GuardrailOptions): Middleware {
  refuseUnknown("guardrails", options, ["input", "output", "tools", "overlap"]);
  const { tools = ["*"], overlap = 256 } = options;
  checkPatterns("tools", tools);
  checkNumber("overlap", overlap);
  const listOf = (guards: Guard | readonly Guard[] = []) => [guards].flat();
  const inputGuards = listOf(options.input).map(asFunction);
  const outputGuards = listOf(options.output).map(asFunction);
  // A function is written for the input, and has the params in `ctx`.
  const paramsGuards = listOf(options.input).filter(isRecord).map(asFunction);

  return async ({ name, tool, input, ctx }, next) => {
    if (!matchesAny(tools, name)) return next();
    let refusal: { error: unknown } | undefined;
    const checker = (side: string, guards: GuardFunction[]) => async (given: unknown) => {
      try {
        let value = given;
        for (const guard of guards) value = obey(await guard(value, { name, tool, ctx }), value, side, name);
        return value;
      } catch (error) {
        refusal ??= { error };
        throw error;
      }
    };
    // A tool may catch what its input stream throws. The call fails all the same.
    const throwIfRefused = (): void => {
      if (refusal) throw refusal.error;
    };
    const guarded = (side: "input" | "output", guards: GuardFunction[], value: unknown): unknown => {
      if (guards.length === 0) return value;
      if (!isSource(value)) return checker(side, guards)(value);
      const joinsStrings = tool[side].types.includes("text");
      return through(value, (items) => checkedStream(items, checker(side, guards), { overlap, joinsStrings }));
    };

    const params = await checker("params", paramsGuards)(ctx.params);
    if (params !== ctx.params) {
      for (const key of Object.keys(ctx.params)) delete ctx.params[key];
      Object.defineProperties(ctx.params, Object.getOwnPropertyDescriptors(params));
    }
    const result = await next({ input: await guarded("input", inputGuards, input) }).finally(throwIfRefused);
    if (!isSource(input) || !isSource(result)) return guarded("output", outputGuards, result);
    const watched = through(result, async function* (items) {
      for await (const item of items) {
        throwIfRefused();
        yield item;
      }
      throwIfRefused();
    });
    return guarded("output", outputGuards, watched);
  };
}

function obey(verdict: unknown, value: unknown, side: string, name: string): unknown {
  if (verdict === undefined || verdict === true) return value;
  if (verdict === false || (isRecord(verdict) && typeof verdict.deny === "string")) {
    const reason = verdict ? `: ${verdict.deny}` : ".";
    throw new ToolError("denied", `A guardrail refused the ${side} of ${name}${reason}`);
  }
  if (isRecord(verdict) && Object.hasOwn(verdict, "replace")) return verdict.replace;
  // A string could be meant as a reason or as a replacement, and a match as either verdict.
  throw new TypeError("A guard must give true, false, undefined, { deny: reason } or { replace: value }.");
}

function asFunction(guard: unknown): GuardFunction {
  if (typeof guard === "function") return guard as GuardFunction;
  const { pattern, deny, replace } = isRecord(guard) ? guard : ({} as Record<string, unknown>);
  if (!(pattern instanceof RegExp) || (typeof deny === "string") === (typeof replace === "string")) {
    throw new TypeError("A guard is a function, { pattern, deny } or { pattern, replace }.");
  }
  const everywhere = new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, "")}g`);
  if (typeof replace === "string") {
    return (value) => ({ replace: mapText(value, (text) => text.replace(everywhere, replace)) });
  }
  return (value) => {
    let found = false;
    mapText(value, (text) => {
      found ||= text.search(everywhere) >= 0;
      return text;
    });
    return found ? { deny: deny as string } : undefined;
  };
}
