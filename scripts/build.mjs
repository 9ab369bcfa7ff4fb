import { build, ensureInstalled } from "./checkout.mjs";
import { main } from "./run.mjs";

main(() => {
  ensureInstalled();
  build();
});
