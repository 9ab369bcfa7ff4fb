import { join } from "node:path";
import { ensureBuilt } from "./checkout.mjs";
import { become, main, root } from "./run.mjs";

main((args) => {
  ensureBuilt();
  return become(join(root, "dist", "cli.js"), ["demo", ...args]);
});
