import type { FileContent } from "../../index.js";
import type { FileEntry } from "../../toolkits/files/contract.js";

export type Entry = Pick<FileEntry, "name" | "type">;

/** One end of a copy: this machine, or a peer's folder. */
export interface Side {
  /** As the user would write the path. */
  label(path: string): string;
  join(folder: string, name: string): string;
  /** Its last name. `.` for a folder that has none. */
  nameOf(path: string): string;
  /** Follows a link. Nothing if nothing is there. */
  typeOf(path: string): Promise<Entry["type"] | undefined>;
  entries(folder: string): AsyncIterable<Entry>;
  /** The same for two spellings of one place, which need not exist. */
  identify(path: string): Promise<string>;
  /** False if it makes a folder only for a file. */
  makeFolder(path: string): Promise<boolean>;
  read(path: string): AsyncIterable<unknown>;
  write(path: string, parts: AsyncIterable<FileContent>): Promise<unknown>;
}
