// One MCP tool call as a call in the room.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { formatBytes } from "../../../protocol/limits.js";
import { takesBytes } from "../../../src/agent/arguments/contents.js";
import { inputOf } from "../../../src/agent/definitions.js";
import { DEFAULT_AGENT_LIMITS } from "../../../src/agent/limits.js";
import type { OfferedTool } from "../../../src/agent/offered.js";
import { Collector } from "../../../src/agent/results/collect.js";
import { toToolError } from "../../../src/agent/results/failure.js";
import { type CallOptions, isBinary, isFile, ToolError } from "../../index.js";
import type { Loan } from "../gateway.js";
import type { Access } from "./access.js";
import { readDataUrl } from "./data-url.js";
import { deskIn, type Seat } from "./desk.js";
import { MAX_FILE_BYTES, MAX_STREAM_BYTES } from "./limits.js";
import type { Reporter } from "./progress.js";
import { toBlocks, toFailure, toResult } from "./results.js";
import type { User } from "./user.js";

const LIMITS = { ...DEFAULT_AGENT_LIMITS, maxFileBytes: MAX_FILE_BYTES, maxStreamBytes: MAX_STREAM_BYTES };

export interface Call {
  readonly tool: OfferedTool;
  readonly args: unknown;
  readonly meta: object | undefined;
  readonly revision: string;
  readonly signal: AbortSignal;
  readonly reporter: Reporter;
  /** Unset if the client cannot ask its user. */
  readonly user: User | undefined;
  readonly access: Access;
}

/** It never rejects: a failure is a result, which the model gets to read. */
export async function runCall(call: Call): Promise<CallToolResult> {
  const { tool, args, meta, revision, signal, reporter, user, access } = call;
  const { description, fullName, to } = tool;
  const collector = new Collector(LIMITS);
  let held = 0;
  let giveBack: (() => void) | undefined;
  let loan: Loan | undefined;
  let seat: Seat | undefined;
  try {
    const layout = inputOf(description);
    const { input, params } = layout.toCall(layout.read(args), takesBytes(description.input) ? readDataUrl : undefined);
    loan = await access.borrow();
    const { room } = loan;
    seat = await deskIn(room).seat(user);
    const options: CallOptions = {
      params,
      meta,
      to,
      signal,
      onProgress: (progress) => reporter.report(progress),
      onWaiting(waiting, callId) {
        reporter.waitsForPerson(waiting);
        seat?.waits(waiting, callId);
      },
    };
    if (description.output.stream) {
      for await (const item of room.stream(fullName, input, options)) {
        if (collector.full) throw tooLong(fullName);
        const bytes = weightOf(item);
        // The collector refuses a file that is too large, and says so.
        if (bytes <= MAX_FILE_BYTES) {
          giveBack?.();
          held += bytes;
          giveBack = access.hold(held);
          if (!giveBack) throw tooMany(fullName);
        }
        collector.add(item);
        reporter.report({ message: typeof item === "string" ? item : undefined });
      }
    } else collector.add(await room.call(fullName, input, options));
    collector.end();
    return toResult(collector.items(), description, revision);
  } catch (thrown) {
    // Bytes that were cut short would pass for whole.
    const before = collector.items().filter((item) => !isBinary(item));
    return toFailure(toToolError(thrown, tool.name), toBlocks(before, description, revision));
  } finally {
    reporter.close();
    seat?.leave();
    loan?.release();
    giveBack?.();
  }
}

/** The room for a whole file is taken at its first part. */
function weightOf(item: unknown): number {
  if (isFile(item)) return item.offset ? 0 : item.size;
  return isBinary(item) ? item.data.length : (typeof item === "string" ? item : (JSON.stringify(item) ?? "")).length;
}

function tooMany(name: string): ToolError {
  const message = `${name} was stopped, as too many large results are being collected at once.`;
  return new ToolError("overloaded", message, { started: "yes" });
}

function tooLong(name: string): ToolError {
  const message = `${name} was stopped, as its stream went past the ${formatBytes(MAX_STREAM_BYTES)} that one result holds.`;
  return new ToolError("too_large", message, { started: "yes" });
}
