import { tracing } from "../../src/toolkit/tracing.js";

/** Where every copy of `@opentelemetry/api` 1.x keeps what an SDK has registered. Looking there loads nothing. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

let loading: Promise<void> | undefined;

/** Turns spans on if an OpenTelemetry SDK is registered. With none there is nothing to wait for. */
export function loadTracing(): Promise<void> | undefined {
  if (!(globalThis as Record<symbol, { trace?: unknown } | undefined>)[REGISTRY]?.trace) return undefined;
  loading ??= import("./spans.js").then(({ callInSpan, executeInSpan }) => {
    tracing.execute = executeInSpan;
    tracing.middleware = [callInSpan];
  });
  return loading;
}
