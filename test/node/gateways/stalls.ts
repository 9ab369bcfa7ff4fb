import { onTestFinished, vi } from "vitest";

/** Lists the gateways' timers of 30 s until they are cleared, for a test to fire early. */
export function holdLongTimers() {
  const pending = new Map();
  const [set, clear] = [setTimeout, clearTimeout];
  vi.spyOn(globalThis, "setTimeout").mockImplementation((action, delay, ...rest) => {
    const timer = set(action, delay, ...rest);
    if (delay === 30_000 && /gateways.(http|meshagent)[/\\]/.test(new Error().stack)) pending.set(timer, action);
    return timer;
  });
  vi.spyOn(globalThis, "clearTimeout").mockImplementation((timer) => {
    pending.delete(timer);
    clear(timer);
  });
  onTestFinished(() => void vi.restoreAllMocks());
  return pending;
}

/** Gives what `read` gives, once that is something and has stopped changing. No event says that a stream is paused. */
export function settled(read) {
  let last: unknown;
  const same = () => {
    const before = last;
    last = read();
    return last === before && last;
  };
  return vi.waitUntil(same, { interval: 150, timeout: 20_000 });
}
