import { isToolError, ToolError } from "../../index.js";

/** A fault of the request itself, where HTTP may have a status and headers more exact than those of its code. */
export class Refusal extends ToolError {
  readonly status: number | undefined;
  readonly headers: Record<string, string>;

  constructor(code: string, message: string, status?: number, headers: Record<string, string> = {}) {
    super(code, message);
    this.status = status;
    this.headers = headers;
  }
}

export const invalid = (message: string, status?: number): Refusal => new Refusal("invalid_input", message, status);

/** An error as JSON. */
export function describeError(error: ToolError): object {
  const { code, message, started, retryable, issues, retryAfter, data, cause } = error;
  const inner = isToolError(cause) ? describeError(cause) : undefined;
  return { code, message, started, retryable, issues, retryAfter, data, cause: inner };
}
