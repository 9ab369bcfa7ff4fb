import { type ChildProcess, fork } from "node:child_process";
import type { Answer, Question } from "./child-main.js";
import type { Memory, Metered } from "./usage.js";

const ANSWER_TIMEOUT = 90_000;
const EXIT_TIMEOUT = 10_000;

const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** Sees to it that a process ends with this one at the latest. Resolves when it has ended. */
export function own(child: ChildProcess): Promise<void> {
  running.add(child);
  return new Promise<void>((resolve) => child.once("exit", () => resolve()).on("error", () => resolve())).then(() => {
    running.delete(child);
  });
}

type Arguments<F> = F extends (...args: infer A) => unknown ? A : never;
type Result<F> = F extends (...args: never[]) => infer R ? Awaited<R> : never;

/** A Node process that runs the functions of one file of roles/, whose type is `Functions`. */
export class Child<Functions> implements Metered {
  readonly #label: string;
  readonly #process: ChildProcess;
  readonly #ended: Promise<void>;
  readonly #waiting = new Map<number, (answer: Omit<Answer, "id">) => void>();
  #lastId = 0;

  constructor(file: string, label: string, flags: string[]) {
    this.#label = label;
    this.#process = fork(new URL("./child-main.js", import.meta.url), [file], {
      execArgv: ["--expose-gc", ...flags],
      serialization: "advanced",
      stdio: ["ignore", 2, 2, "ipc"],
    });
    this.#process.on("message", (answer: Answer) => this.#waiting.get(answer.id)?.(answer));
    this.#ended = own(this.#process).then(() => {
      for (const settle of this.#waiting.values()) settle({ error: "The process ended." });
    });
  }

  ask<Name extends keyof Functions & string>(
    name: Name,
    ...args: Arguments<Functions[Name]>
  ): Promise<Result<Functions[Name]>> {
    return this.#ask(name, args);
  }

  cpu(): Promise<number> {
    return this.#ask("cpu", []);
  }

  memory(): Promise<Memory> {
    return this.#ask("memory", []);
  }

  #ask<T>(name: string, args: unknown[]): Promise<T> {
    return new Promise((resolve, reject) => {
      const question: Question = { id: ++this.#lastId, name, args };
      const settle = ({ result, error }: Omit<Answer, "id">): void => {
        clearTimeout(timer);
        this.#waiting.delete(question.id);
        if (error === undefined) resolve(result as T);
        else reject(new Error(`${this.#label}, in ${name}: ${error}`));
      };
      const timer = setTimeout(settle, ANSWER_TIMEOUT, { error: `No answer in ${ANSWER_TIMEOUT / 1000} s.` });
      this.#waiting.set(question.id, settle);
      this.#process.send(question, (error) => error && settle({ error: "The process has ended." }));
    });
  }

  kill(): Promise<void> {
    this.#process.kill("SIGKILL");
    return this.#ended;
  }

  async stop(): Promise<void> {
    if (this.#process.connected) this.#process.disconnect();
    const timer = setTimeout(() => this.kill(), EXIT_TIMEOUT);
    await this.#ended;
    clearTimeout(timer);
  }
}
