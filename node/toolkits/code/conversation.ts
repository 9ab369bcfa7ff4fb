import type { JsonSchema } from "../../index.js";
import type { ProgramCall } from "./calls.js";
import type { Idle, OutputSchema, Start } from "./sandbox/messages.js";
import type { Sandbox } from "./sandbox/pool.js";

const schemaTexts = new WeakMap<object, string>();

function textOf(schema: JsonSchema): string {
  if (typeof schema === "boolean") return String(schema);
  const text = schemaTexts.get(schema) ?? JSON.stringify(schema);
  schemaTexts.set(schema, text);
  return text;
}

/** A run's side of the turns that it takes with its sandbox. Replies gather while the sandbox is busy. */
export class Conversation {
  readonly sandbox: Sandbox;
  /** Whose turn it is. `due`: the run's, and it is about to send. */
  turn: "sandbox" | "run" | "due" | "over" = "sandbox";
  /** The length of the replies that wait. */
  backlog = 0;
  readonly #positions = new Map<unknown, number>();
  #replies: string[] = [];
  #calls: (ProgramCall | undefined)[] = [];
  #sent: (ProgramCall | undefined)[] = [];

  constructor(sandbox: Sandbox, start: Start) {
    this.sandbox = sandbox;
    sandbox.post(start);
  }

  reply(json: string, call: ProgramCall | undefined): void {
    this.#replies.push(json);
    this.#calls.push(call);
    this.backlog += json.length;
    if (this.turn === "run") this.#sendSoon();
  }

  /** The sandbox has had its turn. */
  resume({ refused, more }: Idle): void {
    for (const index of refused) {
      const call = this.#sent[index];
      if (call) call.record.outcome = "invalid_output";
    }
    this.turn = "run";
    if (more || this.#replies.length > 0) this.#sendSoon();
  }

  #sendSoon(): void {
    this.turn = "due";
    // After the promises of this tick, so that results which arrived together go together.
    process.nextTick(() => this.#send());
  }

  #send(): void {
    if (this.turn !== "due") return;
    const schemas: OutputSchema[] = [];
    const checks = this.#calls.map((call) => {
      const schema = call?.tool?.output.schema;
      if (!call || schema === undefined) return -1;
      if (!this.#positions.has(call.tool)) {
        this.#positions.set(call.tool, this.#positions.size);
        schemas.push([call.record.name, textOf(schema)]);
      }
      return this.#positions.get(call.tool) as number;
    });
    this.sandbox.post({ type: "replies", replies: this.#replies, checks, schemas });
    this.turn = "sandbox";
    this.#sent = this.#calls;
    this.#replies = [];
    this.#calls = [];
    this.backlog = 0;
  }
}
