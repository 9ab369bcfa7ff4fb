import { stream, ToolError, tool } from "toolroom";
import { onTestFinished, vi } from "vitest";
import { MemoryStore } from "../../src/runs/memory-store.js";
import { until } from "./server.js";

/** A run's status, once it is in that state. */
export const inState = (run, state) =>
  until(async () => {
    const status = await run.status();
    if (status.state !== state) throw new Error(`The run is ${status.state}, and not ${state}.`);
    return status;
  });

/** A tool that says how often it has run. */
export function counter(fields = {}) {
  const count = { runs: 0, tool: tool({ run: () => ++count.runs, ...fields }) };
  return count;
}

/** A tool that gives the numbers below its input's `to`. */
export const numbers = tool({
  output: stream(),
  async *run({ to }) {
    for (let i = 0; i < to; i++) yield i;
  },
});

/** Lets a test break every store in memory. A write that fails has happened all the same if `lands` is set. */
export function breakableStore() {
  const faults = { writes: false, reads: false, lands: false, refused: 0, onWrite: (_change) => {} };
  const refuse = () => {
    faults.refused++;
    throw new ToolError("unavailable", "The store is broken.");
  };
  const spy = (method, wrapper) => {
    const real = MemoryStore.prototype[method];
    const mock = vi.spyOn(MemoryStore.prototype, method).mockImplementation(function (...args) {
      return wrapper(() => real.apply(this, args), args);
    });
    onTestFinished(() => mock.mockRestore());
  };
  spy("write", async (write, [, change]) => {
    faults.onWrite(change);
    if (!faults.writes) return write();
    if (faults.lands) await write();
    refuse();
  });
  for (const method of ["run", "key", "keys", "pieces", "list", "queued"])
    spy(method, async (read) => (faults.reads ? refuse() : read()));
  return faults;
}
