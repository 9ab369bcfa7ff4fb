import { type FileContent, file, isFile } from "../protocol/content.js";
import { ToolError } from "../protocol/errors.js";
import { FileParts } from "../protocol/file-parts.js";
import { checkNumber, formatBytes, KiB, MiB } from "../protocol/limits.js";

/** Node reads a file twice as fast in pieces of this size as in pieces of 64 KiB. */
export const PART_BYTES = 256 * KiB;

// Each read of a picked file is a trip to the browser's main process: 4 MiB at a time is 2.6 times as fast as 256 KiB.
const READ_BYTES = 4 * MiB;

export interface StreamFileOptions {
  /** Default: the source's own name, or `blob` if it has none. */
  name?: string;
  /** Default: the source's own type, or `application/octet-stream` if it has none. */
  mimeType?: string;
}

export interface CollectFileOptions {
  /** A larger file is refused as `too_large` at its first part. Default 2 GiB. */
  maxBytes?: number;
}

/** The parts of one file, or one whole file. */
export type FileSource = AsyncIterable<unknown> | FileContent;

/**
 * A `File` or `Blob` of any size, as the parts that a `stream("file")` carries. It is read as the parts are taken.
 *
 * @example
 * await room.call("files.write", streamFile(input.files[0]), { params: { path: "a.csv" } });
 */
export function streamFile(source: Blob, options: StreamFileOptions = {}): AsyncGenerator<FileContent> {
  if (!(source instanceof Blob)) throw new TypeError("streamFile takes a File or a Blob, and in Node also a path.");
  return readBlob(source, options.name ?? (source as Partial<File>).name ?? "blob", options.mimeType ?? source.type);
}

async function* readBlob(blob: Blob, name: string, mimeType: string): AsyncGenerator<FileContent> {
  const { size } = blob;
  // Never rejects, because a read that runs ahead may be left unawaited.
  const read = (start: number) =>
    blob
      .slice(start, start + READ_BYTES)
      .arrayBuffer()
      .catch((cause: unknown) => ({ cause }));
  let next = read(0);
  let offset = 0;
  do {
    const end = Math.min(offset + READ_BYTES, size);
    const block = await next;
    if ("cause" in block || block.byteLength !== end - offset) {
      const message = `Cannot read ${JSON.stringify(name)}: it is a folder, or was changed or removed after it was chosen.`;
      throw new Error(message, block as ErrorOptions);
    }
    if (end < size) next = read(end);
    do {
      const data = new Uint8Array(block, offset % READ_BYTES, Math.min(PART_BYTES, end - offset));
      yield file({ name, mimeType, data, offset, size });
      offset += data.length;
    } while (offset < end);
  } while (offset < size);
}

function refuse(problem: string): never {
  throw new ToolError("invalid_output", `Expected one whole file, but ${problem}.`, { started: "yes" });
}

/**
 * Hands each part to `take`, and gives the first once the file has proved whole. The producer may reuse its buffer, so
 * `take` must be done with a part's bytes when it settles.
 */
export async function receiveFile(parts: FileSource, take: (part: FileContent) => unknown): Promise<FileContent> {
  const account = new FileParts();
  let first: FileContent | undefined;
  for await (const part of Symbol.asyncIterator in Object(parts) ? (parts as AsyncIterable<unknown>) : [parts]) {
    if (!isFile(part)) refuse("got a content that is no file");
    if (first && !account.end()) {
      const label = JSON.stringify(first.name);
      refuse(
        part.offset
          ? `file ${label} has more than the ${first.size} bytes that it declared`
          : `a second file followed ${label}`,
      );
    }
    const problem = account.add(part);
    if (problem) refuse(problem);
    first ??= part;
    await take(part);
  }
  const problem = account.end();
  if (problem) refuse(problem);
  return first ?? refuse("the stream ended with no file");
}

/**
 * Gathers a streamed file into a `File`. Anything but exactly one whole file throws `invalid_output`.
 *
 * @example
 * const report = await collectFile(room.stream("files.read", { path: "report.pdf" }));
 */
export async function collectFile(parts: FileSource, options: CollectFileOptions = {}): Promise<File> {
  const { maxBytes = 2048 * MiB } = options;
  const pieces: Blob[] = [];
  checkNumber("maxBytes", maxBytes);
  const { name, mimeType } = await receiveFile(parts, ({ name, size, data }) => {
    if (size > maxBytes) {
      const message = `File ${JSON.stringify(name)} is ${formatBytes(size)}, over maxBytes (${formatBytes(maxBytes)}).`;
      throw new ToolError("too_large", message, { started: "yes" });
    }
    // A Blob copies the bytes at once, and a browser may keep them on disk.
    if (data.length > 0) pieces.push(new Blob([data]));
  });
  return new File(pieces, name, { type: mimeType });
}
