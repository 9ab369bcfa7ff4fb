import type { Loan } from "../gateway.js";
import type { Tools } from "./tools.js";

/** What one request may see and do. */
export interface Access {
  /** Whom limits count. */
  readonly bearer: string;
  /** The same for all requests that may continue each other's work: those of one bearer to one address. */
  readonly owner: string;
  readonly tools: Tools;
  /** The participant to call through. */
  borrow(): Promise<Loan>;
  /** Counts bytes that are being collected. Gives the function that returns them, or `undefined` past the bound. */
  hold(bytes: number): (() => void) | undefined;
}
