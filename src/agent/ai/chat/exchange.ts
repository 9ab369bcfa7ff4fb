// A chat as the room has it. Each answer is a run whose key begins with the chat's id, and whose input is the conversation
// until then. So the chat's latest run is all that another page needs to show it.
import type { UIMessage } from "ai";
import { isRecord } from "../../../../protocol/values/content.js";
import { isToolError, ToolError } from "../../../../protocol/values/errors.js";
import type { Room } from "../../../toolkit/room.js";
import type { Run, RunList, RunStatus } from "../../../toolkit/run.js";
import { type ChatRequest, continuedMessage } from "./chat-request.js";
import { messageFrom } from "./message-chunks.js";
import { readAnswer } from "./read-answer.js";

export function newKey(chatId: string): string {
  return `chat ${chatId} ${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
}

export function runsOf(chatId: string, { runs }: RunList): RunStatus[] {
  return runs.filter(({ key }) => key?.slice(0, key.lastIndexOf(" ")) === `chat ${chatId}`);
}

/** The chat's latest run, looking on from a first page of the list. */
export async function latestOf(room: Room, name: string, chatId: string, first: RunList) {
  for (let page = first; ; page = await room.runs({ name, after: page.next })) {
    const [found] = runsOf(chatId, page);
    if (found || !page.next) return found;
  }
}

/** An answer, and what was asked. */
export class Exchange<Message extends UIMessage> {
  readonly run: Run;
  readonly request: ChatRequest<Message>;

  private constructor(run: Run, request: ChatRequest<Message>) {
    this.run = run;
    this.request = request;
  }

  static async of<Message extends UIMessage>(run: Run): Promise<Exchange<Message>> {
    const request = await run.input();
    if (!isRecord(request) || !Array.isArray(request.messages))
      throw new ToolError("invalid_input", `The run ${run.id} has a chat's key, but no messages.`);
    return new Exchange(run, request as ChatRequest<Message>);
  }

  /** The conversation up to the end of this answer. An answer that failed counts as far as it came. */
  async conversation(signal: AbortSignal): Promise<Message[]> {
    const { run, request } = this;
    const continued = continuedMessage(request);
    const chunks = [];
    try {
      for await (const chunk of readAnswer(run, { signal, continued, replay: true })) chunks.push(chunk);
    } catch (error) {
      if (signal.aborted || !isToolError(error) || (await run.status()).state !== "failed") throw error;
    }
    const answer = await messageFrom<Message>(chunks.filter(({ type }) => type !== "error"));
    if (!answer) return request.messages;
    return continued
      ? request.messages.map((each) => (each === continued ? answer : each))
      : [...request.messages, answer];
  }
}
