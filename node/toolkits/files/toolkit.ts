import type { Toolkit } from "../../index.js";
import type { EDIT, LIST, READ, SEARCH, WRITE } from "./contract.js";
import type { FilesOptions } from "./options.js";

/** Without the option `write`, calls of `write` and `edit` are `not_found`. */
export type FilesToolkit = Toolkit<{
  list: typeof LIST;
  read: typeof READ;
  search: typeof SEARCH;
  write: typeof WRITE;
  edit: typeof EDIT;
}>;

/**
 * Offers one folder, read-only unless `write` is set.
 *
 * @example
 * await room.host(await filesToolkit({ root: "./shared", write: true }));
 */
export async function filesToolkit(options: FilesOptions): Promise<FilesToolkit> {
  const { buildToolkit } = await import("./build.js");
  return (await buildToolkit(options)) as unknown as FilesToolkit;
}
