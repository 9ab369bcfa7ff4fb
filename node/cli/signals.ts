import { once } from "node:events";
import { Interrupted } from "./exit.js";

/** Aborts at the first SIGINT or SIGTERM, so that the command can leave in order. The next one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => {
    const reason = new Interrupted(signal);
    if (controller.signal.aborted) process.exit(reason.status);
    controller.abort(reason);
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}
