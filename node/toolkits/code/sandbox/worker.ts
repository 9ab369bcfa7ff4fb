// The thread in which programs run, one after another. It is a build entry of its own.
import { setImmediate } from "node:timers/promises";
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { messageOf } from "../../../../protocol/errors.js";
import { ResultChecks } from "./checks.js";
import { Engine, Unreadable } from "./engine.js";
import type { FromSandbox, Replies, Start, ToSandbox, WorkerData } from "./messages.js";
import { mayHaveTypeArguments, stripTypes, wrap } from "./source.js";

const { bell, ...setup } = workerData as WorkerData;
const port = parentPort as MessagePort;
const post = (message: FromSandbox): void => port.postMessage(message);

function createEngine(): Promise<Engine> {
  return Engine.create(setup, {
    requests: (requests) => post({ type: "requests", requests }),
    log: (text) => post({ type: "log", text }),
    halt(limit, stack) {
      post({ type: "halted", limit, stack });
      // In a worker this ends the thread alone, at once.
      process.exit();
    },
  });
}

let sucrase: typeof import("sucrase") | undefined;

async function loadSucrase(): Promise<typeof import("sucrase")> {
  if (sucrase) return sucrase;
  post({ type: "loading", loading: true });
  sucrase = await import("sucrase");
  post({ type: "loading", loading: false });
  return sucrase;
}

let engine = await createEngine();
let checks = new ResultChecks();

async function start({ code, catalog, state }: Start): Promise<void> {
  const source = wrap(code);
  try {
    if (!mayHaveTypeArguments(source)) return turn(() => engine.start(source, catalog, state));
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
  }
  const { transform } = await loadSucrase();
  turn(() => engine.start(stripTypes(source, transform), catalog, state));
}

async function deliver(message: Replies): Promise<void> {
  turn((refused) => {
    for (const schema of message.schemas) checks.add(schema);
    const replies = message.replies.map((reply, index) => {
      const refusal = checks.refusal(reply, message.checks[index] as number);
      if (refusal) refused.push(index);
      return refusal ?? reply;
    });
    engine.deliver(`[${replies.join()}]`);
  });
}

function turn(begin: (refused: number[]) => void): void {
  const refused: number[] = [];
  const requests = engine.compute(() => {
    begin(refused);
    return engine.proceed();
  });
  post({ type: "idle", requests, more: requests.endsWith("\n"), refused, spent: engine.spent });
}

async function reset(): Promise<void> {
  checks = new ResultChecks();
  if (engine.reset()) return;
  // The event loop's turn, in which it frees the engine before the last.
  await setImmediate();
  engine = await createEngine();
}

function handle(message: ToSandbox): Promise<void> {
  if (message.type === "replies") return deliver(message);
  return message.type === "start" ? start(message) : reset();
}

function report(error: unknown): void {
  if (error instanceof Unreadable) post({ type: "unreadable", message: error.message, line: error.line });
  else post({ type: "crashed", message: messageOf(error).slice(0, 1000) });
}

port.ref();
post({ type: "ready" });
for (let handled = 0; ; handled = (handled + 1) | 0) {
  while (Atomics.load(bell, 0) === handled) Atomics.wait(bell, 0, handled);
  await handle(receiveMessageOnPort(port)?.message).catch(report);
}
