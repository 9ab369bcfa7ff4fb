// The page's side of a chat: it starts a run for each message, and gives the run's output to the AI SDK.
import type { ChatTransport, UIMessage } from "ai";
import { ToolError } from "../../../../protocol/values/errors.js";
import { checkOptionsObject } from "../../../../protocol/values/near-names.js";
import type { Room } from "../../../toolkit/room.js";
import type { StartOptions } from "../../../toolkit/run.js";
import { AnswerStream, detachAnswers, wasRead } from "./answer-stream.js";
import { type ChatRequest, continuedMessage } from "./chat-request.js";
import { Exchange, latestOf, newKey } from "./exchange.js";
import { Follower, type FollowingChat } from "./follower.js";
import { readAnswer } from "./read-answer.js";

export interface RoomChatTransport<Message extends UIMessage = UIMessage> extends ChatTransport<Message> {
  /**
   * Keeps a chat the same as in its user's other tabs and earlier pages: it gets the conversation so far, and then each
   * message that is sent elsewhere, with its answer. Returns the function that ends this, and leaves the answer running.
   *
   * @example
   * useEffect(() => transport.follow({ id, setMessages, resumeStream }), [transport, id, setMessages, resumeStream]);
   */
  follow(chat: FollowingChat<Message>): () => void;
}

const OPTIONS = ["wait", "startTimeout", "keep", "to", "params", "meta", "retry"] as const;

/**
 * A transport for the AI SDK's `useChat`, to a tool that streams text or UI message chunks, such as a `chatTool`. An answer
 * is a run, so it goes on through a reload, and Stop cancels it. `options` are those of `room.start`.
 *
 * @example
 * const transport = useMemo(() => roomChatTransport(room, "assistant.chat"), [room]);
 * const { messages, sendMessage, stop } = useChat({ id: "help", transport });
 */
export function roomChatTransport<Message extends UIMessage = UIMessage>(
  room: Room | undefined,
  name: string,
  options: Pick<StartOptions, (typeof OPTIONS)[number]> = {},
): RoomChatTransport<Message> {
  if (room !== undefined && typeof room?.start !== "function")
    throw new TypeError("roomChatTransport takes a room, or undefined while there is none. Was connect() awaited?");
  if (typeof name !== "string" || !name.includes("."))
    throw new TypeError('roomChatTransport takes the name of a tool, such as "assistant.chat".');
  checkOptionsObject("roomChatTransport", options, OPTIONS);
  const followers = new Map<string, Follower<Message>>();

  /** The chat's latest answer. One that ended while the page was away counts too, or the page would never get it. */
  async function unread(room: Room, chatId: string): Promise<Exchange<Message> | undefined> {
    const latest = await latestOf(room, name, chatId, await room.runs({ name }));
    return latest && !wasRead(room, latest.id) ? Exchange.of(room.run(latest.id)) : undefined;
  }

  return {
    resumeStreamIsReplay: true,

    async sendMessages({ chatId, messages, trigger, messageId, body, abortSignal }) {
      if (!room) throw new ToolError("unavailable", `Nothing was sent to ${name}: the room is not joined.`);
      abortSignal?.throwIfAborted();
      const request: ChatRequest<Message> = { ...body, id: chatId, messages, trigger, messageId };
      const key = newKey(chatId);
      const answer = new AnswerStream(room, name, chatId, abortSignal);
      try {
        const follower = followers.get(chatId);
        if (follower) request.messages = await follower.outgoing(key, request, answer.stopped);
        const run = await room.start(name, request, { ...options, key, signal: answer.stopped });
        if (follower) await detachAnswers(room, name, chatId, answer);
        return answer.read(run, (signal) =>
          readAnswer(run, { signal, continued: continuedMessage(request), replay: false }),
        );
      } catch (error) {
        answer.detach();
        throw error;
      }
    },

    async reconnectToStream({ chatId, abortSignal, metadata }) {
      if (!room) return null;
      await detachAnswers(room, name, chatId);
      const exchange = metadata instanceof Exchange ? metadata : await unread(room, chatId);
      // The user has seen no answer to stop yet. This is how strict mode ends its trial mount.
      if (!exchange || abortSignal?.aborted) return null;
      const { run, request } = exchange;
      const answer = new AnswerStream(room, name, chatId, abortSignal);
      return answer.read(run, (signal) =>
        readAnswer(run, { signal, continued: continuedMessage(request), replay: true }),
      );
    },

    follow(chat) {
      if (typeof chat?.setMessages !== "function" || typeof chat.resumeStream !== "function" || !chat.id)
        throw new TypeError("follow takes the id, setMessages and resumeStream of useChat.");
      if (!room) return () => {};
      const follower = new Follower(room, name, chat);
      followers.set(chat.id, follower);
      return () => {
        follower.end();
        followers.delete(chat.id);
        void detachAnswers(room, name, chat.id);
      };
    },
  };
}
