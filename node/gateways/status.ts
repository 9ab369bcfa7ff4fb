import type { ErrorCode, ToolError } from "../index.js";

const STATUSES: Record<ErrorCode, number> = {
  invalid_input: 400,
  denied: 403,
  not_found: 404,
  ambiguous: 409,
  cancelled: 409,
  too_large: 413,
  overloaded: 429,
  failed: 500,
  invalid_output: 502,
  lost: 502,
  unavailable: 503,
  timeout: 504,
};

/** The HTTP status that fits an error. A tool's own code means that the request was understood and turned down. */
export function statusOf({ code }: ToolError): number {
  return Object.hasOwn(STATUSES, code) ? STATUSES[code as ErrorCode] : 422;
}
