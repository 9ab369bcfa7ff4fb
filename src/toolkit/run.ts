// A run is a call that the server keeps. These are the types that its starter, its readers and its tool see.
import type { JsonValue } from "../../protocol/values/content.js";
import type { ToolError } from "../../protocol/values/errors.js";
import type { RunState } from "../../protocol/values/run-state.js";
import type { CallParty } from "../../protocol/wire/messages.js";
import type { CallOptions, Progress } from "./call-options.js";

/** The `person` tools cannot be started as runs. */
export interface StartOptions<Params = object>
  extends Pick<CallOptions<Params>, "params" | "meta" | "to" | "crossUsers" | "onBehalfOf" | "withinGrants" | "retry"> {
  /**
   * Starting it again gives the same run while that is kept, unless it ended before its tool started. Other input or
   * `params` under that key is `invalid_input`. The server cannot tell which addresses are those of an absent host. So if
   * a run with `wait` names it otherwise than an earlier run of that key did, it fails as `lost` when the host comes.
   */
  key?: string;
  /** Accepts the run even if no host offers the tool yet. Otherwise that is `not_found`. Default false. */
  wait?: boolean;
  /** Milliseconds that it may be queued or wait for approval, before it fails as `timeout`. Default 24 hours. */
  startTimeout?: number;
  /** Milliseconds that it is kept after its end. Default 24 hours. */
  keep?: number;
  /** Gives up starting. Once `start` has resolved it has no effect. */
  signal?: AbortSignal;
}

export interface RunStatus {
  readonly id: string;
  readonly key: string | undefined;
  /** `toolkit.tool`. */
  readonly name: string;
  /** `waiting` means that it waits for a person. */
  readonly state: RunState;
  /** How many items of output are stored. A single result is one. */
  readonly items: number;
  /** The tool's latest `ctx.progress`. */
  readonly progress: Progress | undefined;
  /** The error with which it ended. */
  readonly error: ToolError | undefined;
  /** How often its tool has been started. */
  readonly attempts: number;
  /** The host that has it, or that had it last. */
  readonly host: CallParty | undefined;
  /** Milliseconds since 1970. */
  readonly createdAt: number;
  /** Milliseconds since 1970, once it has ended. */
  readonly endedAt: number | undefined;
  /** In a list of `all`: its starter, and the user for whom it was started. */
  readonly caller?: CallParty;
  readonly onBehalfOf?: CallParty;
  /** In a list of `all`: you can neither read nor cancel it, and its key, progress and error's message are left out. */
  readonly withheld?: true;
}

export interface ReadOptions {
  /** Stops reading. The run goes on. */
  signal?: AbortSignal;
  /** Told of the run's status at the start of reading, and whenever its state or its progress has changed. */
  onStatus?: (status: RunStatus) => void;
}

/**
 * A handle on a run. It holds nothing, so any tab or process of the run's subject can make the same one.
 *
 * @example
 * const run = await room.start("assistant.ask", { text }, { key: messageId });
 * for await (const word of run.stream()) show(word);
 */
export interface Run<Output = unknown> {
  readonly id: string;
  /**
   * Its output, from the index `from` on, by default 0. It throws the run's error after the last item. Leaving the loop
   * only stops reading.
   */
  stream(options?: ReadOptions & { from?: number }): AsyncGenerator<Output, void>;
  /** The result of a tool with a single output. Throws the run's `ToolError`. */
  result(options?: ReadOptions): Promise<Output>;
  /** Its status at this moment. */
  status(): Promise<RunStatus>;
  /**
   * What it was started with, unless that is a stream. Only its starter's subject may ask, with a `call` grant for the
   * tool.
   */
  input(): Promise<unknown>;
  /** Ends the run as `cancelled` and aborts its tool, unless it has ended already. */
  cancel(): Promise<void>;
}

/** A run must match each of `name`, `state` and `key` that is given. */
export interface RunQuery {
  /**
   * List the runs of every subject in the room. It needs the `observe` grant, and goes with neither `key` nor `since`. Other
   * subjects' runs are `withheld`, except on a server without a key while you `observe()` the room. Default false.
   */
  all?: boolean;
  /** `toolkit.tool`. */
  name?: string;
  state?: RunState;
  key?: string;
  /** The most runs in a page, which may be shorter though more follow. Default 100, and at most 1,000. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
  /** The id of the newest run that you know, or `""` if you know none. The list then waits until the newest is another. */
  since?: string;
  /** Gives up waiting. */
  signal?: AbortSignal;
}

export interface RunList {
  /** The newest first. */
  readonly runs: RunStatus[];
  /** Set if more follow. */
  readonly next: string | undefined;
}

/**
 * Where an earlier host of a run had got to. If that host comes back, it is told to abort, and nothing that it sends is
 * stored.
 */
export interface Resumed<State = JsonValue> {
  /** What it gave to its last `ctx.checkpoint`. */
  readonly state: State;
  /** How many items were stored after that. Readers have them, so do not give them again. */
  readonly count: number;
  /** Those items. */
  items(): AsyncGenerator<unknown, void>;
}
