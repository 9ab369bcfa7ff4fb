// npm runs this after an install in the checkout, before packing, and when the package is installed from git.
import { build, ensureInstalled, hasPackages, isBuilt } from "./checkout.mjs";
import { main } from "./run.mjs";

main(() => {
  // When one of these scripts started the install, it builds afterwards itself.
  if (process.env.TOOLROOM_INSTALLING || isBuilt()) return;
  if (!hasPackages()) ensureInstalled();
  build();
});
