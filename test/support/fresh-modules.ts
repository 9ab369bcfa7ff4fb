// Runs before each test file. Most files share a process, and each must still get the source and the helpers anew, and
// Node's own objects as they were.
import { afterAll, vi } from "vitest";

vi.resetModules();
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});
