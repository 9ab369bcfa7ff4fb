import type { WebSocket } from "ws";
import { ProtocolError } from "../../../protocol/errors.js";
import { DEFAULT_LIMITS, formatBytes } from "../../../protocol/limits.js";
import { stackOf } from "../../../protocol/redact.js";
import { isToolError, type Logger, type Room, ToolError } from "../../index.js";
import { Backlog } from "./backlog.js";
import { Calling, type Respond } from "./calling.js";
import { Channel } from "./channel.js";
import { Checks, type Lanes } from "./checks.js";
import { EMPTY, writeError } from "./contents.js";
import { Hosting } from "./hosting.js";
import { MAX_BODY_BYTES } from "./limits.js";
import { listToolkits } from "./listing.js";
import { Assembler, type Header, type Message, type Packed, unpack } from "./packets.js";

const PROTOCOL_ERROR = 1002;
const POLICY_VIOLATION = 1008;
export const RESTARTING = 1012;
/** What a waiting request costs beside its bytes. */
const CHORE_COST = 4096;

/** The messages that are no requests. Any other hangs its sender unless it is answered. */
const UNANSWERED = new Set([
  "room.tool_call_response",
  "room.tool_call_response_chunk",
  "set_attributes",
  "__response__",
]);

const jsonOf = (value: object): Packed => ({ header: { type: "json", json: value } });

/** One MeshAgent client, and the participant that stands for it. Each ends with the other. */
export class Session {
  readonly #room: Room;
  readonly #logger: Logger;
  readonly #channel: Channel;
  readonly #calling: Calling;
  readonly #hosting: Hosting;
  /** Attributes are set and lists are made in the order asked, one at a time. */
  #lastChore: Promise<unknown> = Promise.resolve();
  readonly #backlog: Backlog;

  constructor(ws: WebSocket, room: Room, lanes: Lanes, logger: Logger) {
    const [assembler, checks] = [new Assembler(), new Checks(lanes)];
    this.#room = room;
    this.#logger = logger;
    this.#channel = new Channel(ws);
    this.#backlog = new Backlog(this.#channel);
    this.#calling = new Calling(room, this.#backlog);
    this.#hosting = new Hosting(room, this.#backlog, checks, logger);
    const leave = (): void => {
      checks.close();
      this.#calling.spoil(undefined, new ToolError("cancelled", "The MeshAgent client has left."));
      void room.close({ drain: 0 });
    };
    // An error is followed by a close.
    ws.on("error", () => {}).on("close", leave);
    ws.on("message", (packet: Buffer, isBinary) => {
      if (ws.readyState !== ws.OPEN) return;
      try {
        if (!isBinary) throw new ProtocolError("Messages are binary.");
        const message = assembler.add(packet);
        if (message) void this.#receive(message);
      } catch (fault) {
        ws.close(PROTOCOL_ERROR, fault instanceof ProtocolError ? fault.message : undefined);
      }
    });
    // Never 1000, which the client takes as final: it may come back with a new token, or to a new server.
    void room.closed.then(({ code }) =>
      code === "denied" ? ws.close(POLICY_VIOLATION, "The token has expired.") : ws.close(RESTARTING),
    );
  }

  /** The server speaks first. */
  greet(roomName: string, roomUrl: string): void {
    const { id, name } = this.#room.self;
    this.#channel.send("connected", { header: { type: "init", participantId: id, attributes: { name } } });
    this.#channel.send("room_ready", { header: { room_name: roomName, room_url: roomUrl, session_id: id } });
  }

  async #receive(message: Message): Promise<void> {
    const respond: Respond = (content) => this.#channel.send("__response__", content, message.id);
    try {
      const packed = message.size > MAX_BODY_BYTES ? undefined : unpack(message.body);
      if (!packed) throw this.#refuse(message);
      await this.#dispatch(message, packed, respond);
    } catch (error) {
      if (!isToolError(error)) this.#logger.error(`A MeshAgent request could not be served. ${stackOf(error)}`);
      if (!UNANSWERED.has(message.type))
        respond(writeError(isToolError(error) ? error : new ToolError("failed", "The server failed.")));
    }
  }

  async #dispatch({ id, type, size }: Message, packed: Required<Packed>, respond: Respond): Promise<unknown> {
    const { header } = packed;
    switch (type) {
      case "room.invoke_tool":
        return this.#calling.invoke(packed, size, respond);
      case "room.tool_call_request_chunk":
        return this.#calling.chunk(packed, size, respond);
      case "room.tool_call_response":
        return this.#hosting.response(id, packed, size);
      case "room.tool_call_response_chunk":
        return this.#hosting.chunk(id, packed, size);
      case "room.register_toolkit":
        return respond(jsonOf(await this.#hosting.register(header, size)));
      case "room.unregister_toolkit":
        await this.#hosting.unregister(header);
        return respond(EMPTY);
      case "room.list_toolkits":
        return this.#chore(size, async () => respond(jsonOf(await listToolkits(this.#room, header))));
      case "set_attributes":
        return this.#chore(size, () => this.#setAttributes(header));
      default:
        throw new ToolError("not_found", `This server has toolkits only, and no ${JSON.stringify(type)}.`);
    }
  }

  /** Fails the call that an unreadable message belongs to, and gives the error. */
  #refuse({ id, type, body, size }: Message): ToolError {
    const limit = `maxContentBytes (${formatBytes(DEFAULT_LIMITS.maxContentBytes)})`;
    const errorOf = (side: string): ToolError =>
      size > MAX_BODY_BYTES
        ? new ToolError("too_large", `A MeshAgent message is ${formatBytes(size)}, over ${limit}. Stream it instead.`)
        : new ToolError(`invalid_${side}`, "A MeshAgent message is malformed.");
    const [, callId] = /"tool_call_id":\s*"([^"\\]*)"/.exec(body.toString("utf8", 0, 1024)) ?? [];
    if (type === "room.tool_call_request_chunk") this.#calling.spoil(callId, errorOf("input"));
    if (type === "room.tool_call_response") this.#hosting.spoil(id, errorOf("output"));
    if (type === "room.tool_call_response_chunk") this.#hosting.spoil(callId ?? id, errorOf("output"));
    return errorOf("input");
  }

  #chore(size: number, action: () => Promise<void>): Promise<void> {
    const bytes = size + CHORE_COST;
    this.#backlog.hold(bytes);
    const done = this.#lastChore
      .then(() => this.#channel.drained())
      .then(action)
      .finally(() => this.#backlog.release(bytes));
    this.#lastChore = done.catch(() => {});
    return done;
  }

  /** The client sends only those that changed, and cannot be told that they were too large. */
  async #setAttributes(changes: Header): Promise<void> {
    await this.#room.setAttributes({ ...this.#room.self.attributes, ...changes }).catch(() => {});
  }
}
