import type { Tool, Toolkit, TypedSchema } from "../../index.js";
import type { McpOptions } from "./options.js";

export interface McpToolkit
  extends Toolkit<Record<string, Tool<TypedSchema<Record<string, unknown>>, undefined, undefined>>>,
    AsyncDisposable {
  /** Stops the server's process, or ends its sessions. Running calls end `lost`. */
  close(): Promise<void>;
}

/**
 * An MCP server's tools as a toolkit, which follows them as they change.
 *
 * @example
 * const files = await mcpToolkit({ name: "files", command: "mcp-server-filesystem", args: ["./reports"] });
 * await room.host(files);
 */
export async function mcpToolkit(options: McpOptions): Promise<McpToolkit> {
  const { buildToolkit } = await import("./build.js");
  return (await buildToolkit(options)) as unknown as McpToolkit;
}
