import { isToolError, messageOf, type Started, type ToolError } from "../../protocol/errors.js";
import { encodeSmallObject } from "../../protocol/json-value.js";
import { MAX_CODE_LENGTH, type Outcome } from "../../protocol/outcome.js";

const MAX_MESSAGE_LENGTH = 2000;
const MAX_CAUSES = 2;

// The first group of each stays, and the rest goes.
const SECRETS = [
  /(:\/\/[^\s:/@]*:)[^\s/]+(?=@)/g,
  /\b((?:Bearer|Basic) )(?=\S{0,64}[\d=A-Z_]\S*[a-z]|\S{20})[\w.~+/=-]{8,}/g,
  /((?:password|passwd|secret|token|api[_-]?key|access[_-]?key|signature)(?:=["']?|["']\s?:\s?["']|: (?=[^\s]{0,40}\d)))[^\s"'&,;]+/gi,
  /\b()eyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g,
  /\b()(?:[sr]k[-_](?=[\w-]{20}|live_|test_)|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|npm_)[\w-]{12,}/g,
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/g,
];

/** Takes out what looks like a credential, and cuts the text to `length` characters. */
export function redact(text: string, length = MAX_MESSAGE_LENGTH): string {
  // Cutting first bounds the work. The margin keeps a secret that straddles the cut whole until it is found.
  let clean = text.slice(0, 4 * length);
  for (const pattern of SECRETS) clean = clean.replace(pattern, "$1[redacted]");
  return (clean.length > length ? `${clean.slice(0, length - 1)}…` : clean).toWellFormed();
}

/** For the host's own log. */
export function stackOf(thrown: unknown): string {
  const stack = (thrown as Error | undefined)?.stack;
  return redact(typeof stack === "string" ? stack : messageOf(thrown), 4 * MAX_MESSAGE_LENGTH);
}

function smallJson(value: unknown): string | undefined {
  try {
    return value === undefined ? undefined : encodeSmallObject({ v: value }, "data").slice('{"v":'.length, -1);
  } catch {
    // The error matters more than what is attached to it.
    return undefined;
  }
}

/** What may leave the host of an error. */
export function outcomeOf(error: ToolError, started: Started, causes = MAX_CAUSES): Outcome {
  const { cause, retryAfter } = error;
  const issues = Array.isArray(error.issues) ? error.issues.slice(0, 20) : undefined;
  return {
    code: String(error.code).slice(0, MAX_CODE_LENGTH),
    message: redact(String(error.message)),
    started,
    issues: smallJson(issues?.map((issue) => ({ path: issue?.path, message: redact(String(issue?.message), 300) }))),
    retryAfter: Number.isFinite(retryAfter) ? retryAfter : undefined,
    data: smallJson(error.data),
    cause: causes > 0 && isToolError(cause) ? outcomeOf(cause, cause.started, causes - 1) : undefined,
  };
}
