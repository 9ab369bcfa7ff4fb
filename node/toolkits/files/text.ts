// Text files as people save them.
import { isUtf8 } from "node:buffer";
import { ToolError } from "../../index.js";
import { readInto } from "../../reading.js";
import { encodingOf } from "../../text.js";
import { quoted } from "./failures.js";
import type { OpenFile } from "./root.js";

export interface TextFile {
  /** Without its byte-order mark. */
  readonly text: string;
  /** It is in some code page, and each byte stands for itself in `text`. */
  readonly legacy: boolean;
  /** In the file's encoding, with its byte-order mark. */
  encode(text: string): Buffer;
}

/** Gives fewer than `length` bytes only at the end of the file. */
export async function bytesAt({ handle }: OpenFile, position: number, length: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(length);
  return bytes.subarray(0, await readInto(bytes, handle, position));
}

export function requireSize(what: string, size: number, limit: string, max: number): void {
  if (size <= max) return;
  const [has, allowed] = [size, max].map((bytes) => bytes.toLocaleString("en-US"));
  throw new ToolError("too_large", `${what} ${has} bytes, over ${limit} (${allowed}).`);
}

/** The whole of a file, such that encoding its text gives the same bytes. */
export async function readText(file: OpenFile, path: string, maxTextBytes: number): Promise<TextFile> {
  requireSize(`${quoted(path)} has`, file.stats.size, "maxTextBytes", maxTextBytes);
  const bytes = await bytesAt(file, 0, file.stats.size);
  const decoded = decode(bytes);
  if (decoded && !decoded.text.includes("\0")) return decoded;
  throw new ToolError("invalid_input", `${quoted(path)} is not a text file.`);
}

function decode(bytes: Buffer): TextFile | undefined {
  const encoding = encodingOf(bytes);
  if (encoding !== "utf-8") {
    if (bytes.length % 2 === 1) return undefined;
    const ordered = (units: Buffer): Buffer => (encoding === "utf-16be" ? units.swap16() : units);
    const encode = (text: string): Buffer => ordered(Buffer.from(`\ufeff${text}`, "utf16le"));
    return { text: ordered(bytes).toString("utf16le", 2), legacy: false, encode };
  }
  if (!isUtf8(bytes)) {
    return { text: bytes.toString("latin1"), legacy: true, encode: (text) => Buffer.from(text, "latin1") };
  }
  const whole = bytes.toString();
  const mark = whole.startsWith("\ufeff") ? "\ufeff" : "";
  return { text: whole.slice(mark.length), legacy: false, encode: (text) => Buffer.from(mark + text) };
}

/** Pieces of text or bytes as bytes. A sender may cut text inside a surrogate pair, whose halves UTF-8 cannot carry. */
export async function* utf8Of(pieces: AsyncIterable<string | { data: Uint8Array } | undefined>) {
  let half = "";
  for await (const piece of pieces) {
    const text = half + (typeof piece === "string" ? piece : "");
    half = typeof piece !== "object" && /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    if (text !== half) yield Buffer.from(text.slice(0, text.length - half.length));
    if (typeof piece === "object") yield piece.data;
  }
  if (half) yield Buffer.from(half);
}
