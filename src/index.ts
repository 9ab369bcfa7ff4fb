// The part of the public interface that is the same everywhere. The entry points add what needs a platform.
export {
  type BinaryContent,
  binary,
  type ContentType,
  type FileContent,
  file,
  isBinary,
  isFile,
  isLink,
  type JsonContent,
  type JsonObject,
  type JsonValue,
  json,
  type LinkContent,
  link,
} from "../protocol/content.js";
export { type ErrorCode, type Issue, isToolError, ToolError } from "../protocol/errors.js";
export type { Limits } from "../protocol/limits.js";
export type { CallEvent, CallParty } from "../protocol/messages.js";
export type { Participant } from "../protocol/participant.js";
export type { Spec } from "../protocol/spec.js";
export type { Address, CallMiddleware, CallOptions, Progress, RetryOptions } from "./call/options.js";
export { collectFile, type StreamFileOptions } from "./files.js";
export type { RoomToolkit } from "./room/choose.js";
export type { Hosted, HostOptions, LeaveOptions } from "./room/hosting.js";
export type { Room, RoomStatus } from "./room/room.js";
export type { Logger } from "./runtime.js";
export type { JsonSchema } from "./schema/validator.js";
export type { Context, Middleware, Question, ToolCall } from "./toolkit/context.js";
export type { ToolDescription } from "./toolkit/description.js";
export type { TypedSchema } from "./toolkit/inference.js";
export type { KeyStore } from "./toolkit/key-store.js";
export { type LiveToolkit, liveToolkit } from "./toolkit/live.js";
export {
  type Approval,
  type ApprovalRequest,
  person,
  type QuestionReply,
  type QuestionRequest,
} from "./toolkit/person.js";
export { content, jsonSchema, stream, type Tool, type ToolContract, tool } from "./toolkit/tool.js";
export {
  type AnyToolkit,
  type Client,
  type Contract,
  contract,
  type Handlers,
  isToolkit,
  type Toolkit,
} from "./toolkit/toolkit.js";
