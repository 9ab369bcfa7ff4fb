import {
  type Approval,
  type ApprovalRequest,
  type Context,
  type Hosted,
  isToolError,
  type Participant,
  person,
  type QuestionReply,
  type QuestionRequest,
  type Room,
  ToolError,
  toolkit,
} from "../../index.js";
import { messageOf } from "../format.js";
import { Store } from "../store.js";

const MAX_WAITING = 100;

interface Asked<Kind, Request, Reply> {
  readonly kind: Kind;
  readonly id: string;
  readonly request: Request;
  /** The server vouches for this. The request is only this participant's word. */
  readonly host: Participant;
  answer(reply: Reply): void;
}

export type WaitingApproval = Asked<"approval", ApprovalRequest, Approval>;
export type WaitingQuestion = Asked<"question", QuestionRequest, QuestionReply>;
export type Waiting = WaitingApproval | WaitingQuestion;

/** Hosts the `person` toolkit, and holds the requests that wait for an answer. */
export class Desk extends Store {
  state: "opening" | "open" | "shut" | "denied" | "failed" = "shut";
  problem = "";
  waiting: Waiting[] = [];
  readonly #room: Room;
  #hosted: Hosted | undefined;

  constructor(room: Room) {
    super();
    this.#room = room;
    void this.open();
  }

  async open(): Promise<void> {
    this.state = "opening";
    this.changed();
    try {
      this.#hosted = await this.#room.host(
        toolkit(person, {
          approve: (request, ctx) => this.#wait<Approval>("approval", request, ctx),
          ask: (request, ctx) => this.#wait<QuestionReply>("question", request, ctx),
        }),
      );
      this.state = "open";
    } catch (error) {
      this.state = isToolError(error) && error.code === "denied" ? "denied" : "failed";
      this.problem = messageOf(error);
    }
    this.changed();
  }

  async shut(): Promise<void> {
    this.state = "opening";
    this.changed();
    await this.#hosted?.stop({ drain: 0 });
    this.state = "shut";
    this.changed();
  }

  #wait<Reply>(kind: Waiting["kind"], request: Waiting["request"], ctx: Pick<Context, "callId" | "caller" | "signal">) {
    ctx.signal.throwIfAborted();
    if (this.waiting.length >= MAX_WAITING)
      throw new ToolError("overloaded", `${MAX_WAITING} requests are waiting for this person already.`);
    return new Promise<Reply>((resolve, reject) => {
      const remove = (): void => {
        this.waiting = this.waiting.filter((each) => each !== entry);
        this.changed();
      };
      const answer = (reply: Reply): void => {
        remove();
        resolve(reply);
      };
      const entry = { kind, id: ctx.callId, request, host: ctx.caller, answer } as Waiting;
      ctx.signal.addEventListener("abort", () => {
        remove();
        reject(ctx.signal.reason);
      });
      this.waiting = [...this.waiting, entry];
      this.changed();
    });
  }
}
