import { join as joinUntraced } from "../../src/room/join.js";
import { tracing } from "../../src/toolkit/tracing.js";
import { loadTracing } from "./load.js";

/** Joins a room, with a span around each call if an OpenTelemetry SDK is registered. */
export const join: typeof joinUntraced = (runtime, transport, url, options = {}) => {
  const { middleware = [] } = options;
  const loading = Array.isArray(middleware) ? loadTracing() : undefined;
  if (!loading) return joinUntraced(runtime, transport, url, options);
  // Innermost, so that the span has the name that is really called, and nothing replaces the `meta` with its trace.
  return loading.then(() =>
    joinUntraced(runtime, transport, url, { ...options, middleware: [...middleware, ...tracing.middleware] }),
  );
};
