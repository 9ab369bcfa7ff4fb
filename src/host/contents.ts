// Holds a tool's params, input and output to their specs. Each function gives a promise only if a schema is asynchronous.
import { type FileContent, type JsonObject, json } from "../../protocol/values/content.js";
import { ContentFault } from "../../protocol/values/json-value.js";
import type { Limits } from "../../protocol/values/limits.js";
import { type Content, type Encoded, encodeContent } from "../../protocol/wire/records.js";
import { snapshot } from "../call/snapshot.js";
import type { Execution } from "./execution.js";
import type { SpecValidator } from "./spec-validator.js";

export async function validateParams(validator: SpecValidator, params: unknown = {}): Promise<JsonObject> {
  try {
    return (await validator.validate({ type: "json", value: params })) as JsonObject;
  } catch (fault) {
    if (fault instanceof ContentFault) fault.message = fault.message.replace("is invalid", "has invalid params");
    throw fault;
  }
}

export function validateSingleInput(validator: SpecValidator, content: Content | null): unknown {
  if (!content) throw new ContentFault("is missing");
  const { types } = validator.spec;
  if (content.type === "empty" && types.includes("json") && !types.includes("empty"))
    return validator.validate({ type: "json", value: {} });
  const { value } = content as { value: FileContent };
  if (content.type === "file" && value.size !== value.data.length) throw new ContentFault("is only a part of a file");
  return validator.validate(content);
}

/** A bad item ends the execution, whatever the tool does with the error. */
export function validateInputItem(execution: Execution, validator: SpecValidator, content: Content): unknown {
  const reject = (fault: unknown): never => {
    execution.rejectInput(fault);
    throw execution.signal.reason;
  };
  try {
    const value = validator.validate(content);
    return value instanceof Promise ? value.catch(reject) : value;
  } catch (fault) {
    return reject(fault);
  }
}

export function encodeOutput(
  execution: Execution,
  validator: SpecValidator,
  value: unknown,
): Encoded | Promise<Encoded> {
  const { limits } = execution.context.resources;
  let checked: Encoded | Promise<Encoded>;
  try {
    const content = encodeContent(validator.mayWait ? snapshot(value) : value, limits);
    checked =
      content instanceof Promise
        ? content.then((read) => validateOutput(validator, read, limits))
        : validateOutput(validator, content, limits);
  } catch (fault) {
    rejectOutput(execution, fault);
  }
  return checked instanceof Promise ? checked.catch((fault) => rejectOutput(execution, fault)) : checked;
}

/** The schema judges what the caller will get, and a Standard Schema's changes to it are what is sent. */
function validateOutput(validator: SpecValidator, content: Encoded, limits: Limits): Encoded | Promise<Encoded> {
  const seen =
    content.exact || !validator.checksValues
      ? content
      : { type: content.type, value: JSON.parse(content.data as string) };
  const passed = validator.validate(seen);
  if (passed === seen.value) return content;
  const encode = (value: unknown) =>
    value === seen.value ? content : encodeContent(content.type === "json" ? json(value) : value, limits);
  return passed instanceof Promise ? passed.then(encode) : encode(passed);
}

/** A bad output is the host's own fault, so its log hears of it too. */
export function rejectOutput(execution: Execution, fault: unknown): never {
  const error = execution.contentError(fault, "output");
  if (!execution.ended) execution.warn(error.message);
  throw error;
}
