import { createUIMessageStream, type UIMessage, type UIMessageChunk } from "ai";

type Part = UIMessage["parts"][number];
type ToolPart = Extract<Part, { toolCallId: string }>;

/** The chunks from which a chat builds these parts again. */
export function* chunksOf(parts: readonly Part[]): Generator<UIMessageChunk> {
  for (const [index, part] of parts.entries()) {
    if (part.type === "step-start") yield { type: "start-step" };
    else if (part.type === "text" || part.type === "reasoning") {
      const id = `part-${index}`;
      yield { type: `${part.type}-start`, id, providerMetadata: part.providerMetadata };
      yield { type: `${part.type}-delta`, id, delta: part.text };
      yield { type: `${part.type}-end`, id };
    } else if ("toolCallId" in part) yield* chunksOfCall(part);
    // A file, a source and data have one form in both.
    else yield part;
  }
}

function* chunksOfCall(part: ToolPart): Generator<UIMessageChunk> {
  const { toolCallId, input, title, providerExecuted, approval } = part;
  const dynamic = part.type === "dynamic-tool";
  const toolName = dynamic ? part.toolName : part.type.slice("tool-".length);
  const providerMetadata = part.callProviderMetadata;
  yield {
    type: "tool-input-available",
    toolCallId,
    toolName,
    input,
    dynamic,
    title,
    providerExecuted,
    providerMetadata,
  };
  if (approval) yield { type: "tool-approval-request", toolCallId, approvalId: approval.id };
  if (part.state === "output-available") yield { type: "tool-output-available", toolCallId, output: part.output };
  if (part.state === "output-error") yield { type: "tool-output-error", toolCallId, errorText: part.errorText };
  if (part.state === "output-denied") yield { type: "tool-output-denied", toolCallId };
}

/** The message that a chat builds from these chunks. `readUIMessageStream` would copy all of it at each chunk. */
export async function messageFrom<Message extends UIMessage>(chunks: UIMessageChunk[]): Promise<Message | undefined> {
  if (!chunks.some(({ type }) => type === "start")) return undefined;
  let message: Message | undefined;
  const stream = createUIMessageStream({
    execute({ writer }) {
      for (const chunk of structuredClone(chunks)) writer.write(chunk);
    },
    onFinish({ responseMessage }) {
      message = responseMessage as Message;
    },
  });
  await stream.pipeTo(new WritableStream());
  return message;
}
