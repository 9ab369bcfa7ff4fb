import { ensureBuilt } from "./checkout.mjs";
import { become, binOf, main } from "./run.mjs";

main((args) => {
  ensureBuilt();
  // vitest keeps a NODE_ENV that is already set, and under "production" libraries drop their checks.
  process.env.NODE_ENV = "test";
  return become(binOf("vitest"), ["run", ...args]);
});
