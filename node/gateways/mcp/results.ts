// A call's output and errors as MCP results.
import { isUtf8 } from "node:buffer";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { isBranded, isRecord } from "../../../protocol/content.js";
import { explain } from "../../../src/agent/results/failure.js";
import { imageType } from "../../../src/agent/results/images.js";
import {
  type BinaryContent,
  type FileContent,
  isBinary,
  isFile,
  isLink,
  type ToolDescription,
  type ToolError,
} from "../../index.js";
import { schemasOf } from "./schemas.js";

/** The first revision with links. Revisions are dates, so they compare as text. */
const LINKS_SINCE = "2025-06-18";

/** Clients hand images to a model, whose provider refuses the whole request for any other kind. */
const SHOWN_IMAGE = /^image\/(png|jpeg|gif|webp)$/i;

const TEXTUAL = /^text\/|[/+](json|xml|yaml|javascript|x-ndjson)\b/i;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

const textBlock = (text: string): ContentBlock => ({ type: "text", text: text.toWellFormed() });

export function toResult(items: unknown[], tool: ToolDescription, revision: string): CallToolResult {
  const content = toBlocks(items, tool, revision);
  const [value] = items;
  const isStructured = schemasOf(tool).outputSchema || (!tool.output.stream && isRecord(value) && !isBranded(value));
  return { content, ...(isStructured && { structuredContent: value }) };
}

/** `before` is what the tool had put out until then. */
export function toFailure(error: ToolError, before: ContentBlock[] = []): CallToolResult {
  const { code, message, started, retryable, retryAfter, issues, data } = error;
  const text = explain(error) + (before.length > 0 ? "\nIts output until then follows." : "");
  return {
    isError: true,
    content: [textBlock(text), ...before],
    _meta: { "toolroom/error": { code, message, started, retryable, retryAfter, issues, data } },
  };
}

/** Neighbouring texts become one, and neighbouring JSON values its lines. */
export function toBlocks(items: unknown[], { output }: ToolDescription, revision: string): ContentBlock[] {
  const blocks: ContentBlock[] = [];
  const joinsText = !output.stream || output.types.includes("text");
  let run: { pieces: string[]; joint: string } | undefined;
  const endRun = (): void => {
    if (run) blocks.push(textBlock(run.pieces.join(run.joint)));
    run = undefined;
  };
  for (const item of items) {
    if (item === undefined) continue;
    if (isFile(item) || isBinary(item)) {
      endRun();
      if (isBinary(item) && typeof item.headers.text === "string") blocks.push(textBlock(item.headers.text));
      blocks.push(bytesBlock(item));
    } else if (isLink(item)) {
      endRun();
      const { name, url } = item;
      blocks.push(revision < LINKS_SINCE ? textBlock(`${name}: ${url}`) : { type: "resource_link", name, uri: url });
    } else {
      const isText = typeof item === "string" && joinsText;
      const joint = isText ? "" : "\n";
      if (run?.joint !== joint) endRun();
      run ??= { pieces: [], joint };
      run.pieces.push(isText ? item : JSON.stringify(item));
    }
  }
  endRun();
  return blocks;
}

function bytesBlock(content: FileContent | BinaryContent): ContentBlock {
  const { data } = content;
  const base64 = (): string => Buffer.from(data.buffer, data.byteOffset, data.length).toString("base64");
  const label = isFile(content) ? content.mimeType : content.headers.mimeType;
  const mimeType = imageType(data) ?? ((typeof label === "string" && label) || "application/octet-stream");
  const _meta = isFile(content) ? { "toolroom/name": content.name } : { "toolroom/headers": content.headers };
  if (SHOWN_IMAGE.test(mimeType)) return { type: "image", mimeType, data: base64(), _meta };
  if (/^audio\//i.test(mimeType)) return { type: "audio", mimeType, data: base64(), _meta };
  // Not a file: URI, which a client might open.
  const uri = isFile(content) ? `toolroom:file/${encodeURIComponent(content.name.toWellFormed())}` : "toolroom:binary";
  const body = TEXTUAL.test(mimeType) && isUtf8(data) ? { text: decoder.decode(data) } : { blob: base64() };
  return { type: "resource", resource: { uri, mimeType, ...body }, _meta };
}
