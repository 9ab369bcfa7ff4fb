import { createRequire } from "node:module";

function packageVersion(): string {
  try {
    return createRequire(import.meta.url)("toolroom/package.json").version;
  } catch {
    // An application has bundled the package.
    return "0.0.0";
  }
}

/** What this package calls itself to MCP clients and servers. */
export const IDENTITY = { name: "toolroom", version: packageVersion() };
