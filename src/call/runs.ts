// What is behind `room.start`, `room.run` and `room.runs`.

import { isToolError, messageOf, ToolError } from "../../protocol/values/errors.js";
import { checkNumber } from "../../protocol/values/limits.js";
import { RUN_ID } from "../../protocol/values/names.js";
import { refuseUnknownFields } from "../../protocol/values/near-names.js";
import type { KeeperRequests, ListRequest, RunEntry } from "../../protocol/wire/keeper-messages.js";
import { onAbort } from "../async/abort.js";
import { callBack } from "../async/call-back.js";
import type { Signal } from "../async/inner-signal.js";
import { runAround } from "../async/middleware.js";
import { isSource } from "../async/sources.js";
import { unlessAborted } from "../async/unless-aborted.js";
import type { CallMiddleware, CallOptions } from "../toolkit/call-options.js";
import type { ReadOptions, RunList, RunQuery, RunStatus, StartOptions } from "../toolkit/run.js";
import type { KeeperClient } from "./keeper-client.js";
import { type ReadSettings, readInput, readResult, readRun, statusOf } from "./read-run.js";
import { retryDelay } from "./retry.js";
import { asCallError, RunScope } from "./run-scope.js";
import { type RunDirectory, RunSubmission } from "./run-submission.js";

const DAY = 86_400_000;
const LIST_AGAIN = 500;
const START_FIELDS = "key params meta to crossUsers onBehalfOf withinGrants retry signal wait startTimeout keep".split(
  " ",
);
const RESULT_FIELDS = ["signal", "onStatus"];
const STREAM_FIELDS = ["from", ...RESULT_FIELDS];

type Timing = Pick<StartOptions, "wait" | "startTimeout" | "keep">;

function checked(what: string, check: () => void): void {
  try {
    check();
  } catch (fault) {
    throw new ToolError("invalid_input", `${what}: ${messageOf(fault)}`, { cause: fault });
  }
}

function checkId(id: unknown): void {
  if (typeof id !== "string" || !RUN_ID.test(id)) throw new ToolError("not_found", "That is no run's id.");
}

export class Runs {
  readonly #keeper: KeeperClient;
  readonly #directory: RunDirectory;
  readonly #middleware: readonly CallMiddleware[];

  constructor(keeper: KeeperClient, directory: RunDirectory, middleware: readonly CallMiddleware[] = []) {
    const { tracing } = keeper.resources;
    this.#keeper = keeper;
    this.#directory = directory;
    this.#middleware = tracing ? [...middleware, tracing.aroundCall] : middleware;
  }

  /** Gives the run's id. To middleware it is a call whose result is empty. Of a client's `defaults` it takes those that a run has. */
  async start(name: string, input: unknown, given: StartOptions = {}, defaults: CallOptions = {}): Promise<string> {
    checked(`${name} could not be started`, () => {
      refuseUnknownFields("start", given, START_FIELDS);
      checkNumber("startTimeout", given.startTimeout);
      checkNumber("keep", given.keep);
    });
    const fitting = Object.entries(defaults).filter(([field]) => START_FIELDS.includes(field));
    const {
      wait,
      startTimeout,
      keep = DAY,
      ...options
    }: StartOptions = fitting.length > 0 ? Object.assign(Object.fromEntries(fitting), given) : given;
    const timing: Timing = { keep };
    if (wait === true) timing.wait = true;
    if (startTimeout !== undefined) timing.startTimeout = startTimeout;
    let id: string | undefined;
    await runAround(this.#middleware, { name, input, options, stream: false }, (call) => {
      const scope = new RunScope(`The start of ${call.name}`);
      return scope.run(async () => {
        scope.follow(call.options.signal);
        const reply = await this.send(call.name, call.input, call.options, timing, scope, false);
        if (!reply.id) throw new ToolError("failed", `${call.name} cannot be started as a run: ${reply.unsupported}.`);
        id = reply.id;
      });
    });
    if (id === undefined) throw new ToolError("failed", `${name} was not started: a middleware did not call next.`);
    return id;
  }

  /**
   * Starts a run, with the attempts that `retry` allows. If the user aborts meanwhile, a run that this made is cancelled,
   * and with `cancelsAny` also the one that its key had already.
   */
  async send(
    name: string,
    input: unknown,
    options: CallOptions,
    timing: Timing,
    scope: RunScope,
    cancelsAny: boolean,
  ): Promise<KeeperRequests["start"][1]> {
    const { retry } = options;
    for (let attempt = 1; ; attempt++) {
      scope.signal.throwIfAborted();
      const start = new RunSubmission(this.#keeper, this.#directory, name, options, timing, scope.signal);
      const sending = start.send(input);
      scope.started = "maybe";
      try {
        return await unlessAborted(scope.signal, sending);
      } catch (error) {
        if (scope.aborted)
          sending
            .then(({ id }) => (id && (cancelsAny || id === start.id) ? this.cancel(id) : undefined))
            .catch(() => {});
        if (!retry || attempt >= retry.attempts || scope.signal.aborted || isSource(input) || !isToolError(error))
          throw error;
        const safe =
          error.retryable ||
          (error.code === "not_found" && attempt > 1) ||
          ((error.code === "lost" || error.code === "unavailable") && options.key !== undefined);
        if (!(retry.shouldRetry?.(error, { attempt, safe }) ?? safe)) throw error;
        const delay = retryDelay(retry, error, attempt, this.#keeper.resources.clock);
        retry.onRetry?.(error, { attempt, delay });
        await this.#keeper.pause(delay, scope.signal);
      }
    }
  }

  stream(id: string, options: ReadOptions & { from?: number } = {}): AsyncGenerator<unknown, void> {
    const scope = new RunScope("Reading the run");
    return scope.items(() => readRun(this.#keeper, id, this.#settingsOf(id, options, STREAM_FIELDS, scope)));
  }

  result(id: string, options: ReadOptions = {}): Promise<unknown> {
    const scope = new RunScope("Reading the run");
    return scope.run(() => readResult(this.#keeper, id, this.#settingsOf(id, options, RESULT_FIELDS, scope)));
  }

  async status(id: string): Promise<RunStatus> {
    checkId(id);
    return statusOf((await this.#keeper.request("status", { id }).catch(asCallError)).run);
  }

  input(id: string): Promise<unknown> {
    checkId(id);
    const scope = new RunScope("Reading the run");
    return scope.run(() => readInput(this.#keeper, id, scope.signal));
  }

  async cancel(id: string): Promise<void> {
    checkId(id);
    await this.#keeper.request("cancel", { id }).catch(asCallError);
  }

  async list(query: RunQuery = {}): Promise<RunList> {
    checked("Runs could not be listed", () => {
      refuseUnknownFields("runs", query, ["all", "name", "state", "key", "limit", "after", "since", "signal"]);
      checkNumber("limit", query.limit, 1);
      if (query.since !== undefined && query.since !== "" && !RUN_ID.test(query.since))
        throw new TypeError('since must be the id of a run, or "".');
      if (query.since !== undefined && (query.state ?? query.after) !== undefined)
        throw new TypeError("since waits for a new run, so it goes with neither state nor after.");
      if (query.all && (query.key ?? query.since) !== undefined)
        throw new TypeError("all goes with neither key nor since, which are for your own runs.");
    });
    const { signal, ...fields } = query;
    const request = { ...fields, limit: query.limit && Math.floor(Math.min(query.limit, Number.MAX_SAFE_INTEGER)) };
    const scope = new RunScope("Listing the runs");
    const { runs, next, all } = await scope.run(() => {
      scope.follow(signal);
      return request.since === undefined
        ? this.#keeper.request("list", request, { signal: scope.signal })
        : this.#listSince(request, scope.signal);
    });
    if (query.all && !all) throw new ToolError("failed", "Listing all runs needs a newer server.");
    return { runs: runs.map(statusOf), next };
  }

  async #listSince(request: ListRequest, signal: Signal): Promise<KeeperRequests["list"][1]> {
    const keeper = this.#keeper;
    const tag = keeper.newTag();
    const undo = onAbort(signal, () => keeper.tell("forget", { tag }));
    try {
      // The keeper also answers when the room closes, or for a run that is not the newest.
      for (; ; await keeper.pause(LIST_AGAIN, signal)) {
        const reply = await keeper.requestWithRetry("list", { ...request, tag }, signal);
        if ((reply.runs[0]?.id ?? "") !== request.since) return reply;
      }
    } finally {
      undo();
    }
  }

  #settingsOf(id: string, options: ReadOptions & { from?: number }, fields: string[], scope: RunScope): ReadSettings {
    const { from = 0, signal, onStatus } = options;
    checkId(id);
    checked("The run could not be read", () => {
      refuseUnknownFields("reading a run", options, fields);
      if (!Number.isSafeInteger(from) || from < 0) throw new TypeError("from must be a count of items.");
      scope.started = "maybe";
      scope.follow(signal);
    });
    const onChange = (run: RunEntry): void =>
      callBack(
        () => onStatus?.(statusOf(run)),
        (error) => this.#keeper.resources.logger.error(`onStatus of ${run.name} threw: ${messageOf(error)}`),
      );
    return { from, signal: scope.signal, onChange: onStatus && onChange };
  }
}
