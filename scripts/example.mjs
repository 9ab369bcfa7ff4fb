import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ensureBuilt } from "./checkout.mjs";
import { become, main, root, SetupError } from "./run.mjs";

const examples = join(root, "examples");

const entryOf = (name) => join(examples, name, "main.ts");

main(async ([name, ...args]) => {
  const names = readdirSync(examples).filter((each) => existsSync(entryOf(each)));
  if (!names.includes(name)) throw new SetupError(`Usage: npm run example NAME, one of: ${names.join(", ")}.`);
  ensureBuilt();
  // Node 20 cannot load TypeScript. These are the hooks of `toolroom host`, whose reports of loaded files go unread.
  const { register } = await import("node:module");
  const { port1, port2 } = new MessageChannel();
  port1.close();
  process.setSourceMapsEnabled(true);
  register(pathToFileURL(join(root, "dist", "cli-hooks.js")), { data: port2, transferList: [port2] });
  await become(entryOf(name), args);
});
