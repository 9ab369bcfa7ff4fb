import { Budget } from "../../protocol/flow/budget.js";
import type { Resources } from "../../protocol/flow/inbox.js";
import { giveUpAfter } from "../../protocol/flow/timing.js";
import type { Limits } from "../../protocol/values/limits.js";
import { stackOf } from "../../protocol/values/redact.js";
import { callBack } from "../async/call-back.js";
import type { Logger } from "../toolkit/room.js";
import type { Platform, Tracing } from "./platform.js";

/** What all the calls of one participant share, those that it makes and those that it serves. */
export interface CallResources extends Platform, Resources {
  readonly logger: Logger;
  readonly tracing: Tracing | undefined;
  /** How long a call waits for its other end, in milliseconds. */
  readonly giveUpAfter: number;
}

export function createResources(
  platform: Platform,
  limits: Limits,
  resumeWindow: number,
  logger: Logger,
  tracing: Tracing | undefined,
): CallResources {
  // A logger that throws must not keep a call from ending.
  const log = (level: keyof Logger) => (message: string) => callBack(() => logger[level](message), console.error);
  // V8 gives an object that begins with a spread and then gains fields a shape of its own, which slows all that read it.
  return {
    limits,
    ...platform,
    logger: { warn: log("warn"), error: log("error") },
    tracing,
    budget: new Budget(limits.maxBufferedBytes, platform.clock),
    giveUpAfter: giveUpAfter(resumeWindow),
  };
}

/** Runs a listener of the user's. What it throws goes to the log. */
export function callUser({ logger }: CallResources, what: string, action: () => unknown): void {
  callBack(action, (error) => logger.error(`${what} threw: ${stackOf(error)}`));
}
