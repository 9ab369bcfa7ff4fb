import release from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from "quickjs-emscripten-core";
import { type Guest, guest } from "./guest.js";
import { logBytes, PROGRAM_FILE, type RunLimit, type SandboxSetup } from "./messages.js";

const PAGE_BYTES = 65_536;
/** The thread's own stack is sized so that this one runs out first, as an error with a line. */
const STACK_BYTES = 1 << 20;
/** Given back when memory runs out, which leaves room to ask where the program is. */
const RESERVE_BYTES = 65_536;

/** How much of its requests a program may send before its turn ends. */
const EARLY_LENGTH = 1 << 20;

export interface EngineEvents {
  log(text: string): void;
  requests(requests: string): void;
  /** Must end the thread. Returning would let the program catch its limit. */
  halt(limit: RunLimit, stack: string): never;
}

/** A program's source is wrong. */
export class Unreadable extends Error {
  readonly line: number | undefined;

  constructor(message: string, line: number | undefined) {
    super(message);
    this.line = line;
  }
}

/** One QuickJS for one run, in a WebAssembly instance of its own. Nothing in it is freed: it is dropped whole. */
export class Engine {
  /** Milliseconds of computing, up to the last `compute`. */
  spent = 0;
  readonly #vm: QuickJSContext;
  readonly #guest: Record<keyof Guest, QuickJSHandle>;
  readonly #reserve: QuickJSHandle;
  readonly #events: EngineEvents;
  readonly #computeTime: number;
  #deadline = Infinity;
  #sentEarly = 0;
  #halting = false;

  static async create(setup: SandboxSetup, events: EngineEvents): Promise<Engine> {
    // QuickJS's own memory limit misses small allocations. A page takes no real memory until it is touched.
    const pages = Math.floor(setup.limits.maxMemoryBytes / PAGE_BYTES);
    const wasmMemory = new WebAssembly.Memory({ initial: pages, maximum: pages });
    const variant = newVariant(release as unknown as QuickJSSyncVariant, { wasmModule: setup.engine, wasmMemory });
    const engine = new Engine((await newQuickJSWASMModuleFromVariant(variant)).newContext(), setup, events);
    wasmMemory.grow = () => engine.#halt("maxMemoryBytes");
    return engine;
  }

  private constructor(vm: QuickJSContext, { limits }: SandboxSetup, events: EngineEvents) {
    this.#vm = vm;
    this.#events = events;
    this.#computeTime = limits.computeTime;
    this.#reserve = vm.newArrayBuffer(new ArrayBuffer(RESERVE_BYTES));
    vm.runtime.setMaxStackSize(STACK_BYTES);
    vm.runtime.setInterruptHandler(() => performance.now() > this.#deadline && this.#halt("computeTime"));
    let logged = 0;
    // Text crosses as JSON, since the engine's strings end at a zero.
    const log = vm.newFunction("log", (json) => {
      const text = String(JSON.parse(vm.getString(json)));
      logged += logBytes(text);
      if (logged > limits.maxOutputBytes) this.#halt("maxOutputBytes");
      events.log(text);
    });
    const tooManyCalls = vm.newFunction("tooManyCalls", () => this.#halt("maxCalls"));
    const flush = vm.newFunction("flush", () => {
      if (this.#sentEarly > EARLY_LENGTH) return;
      const requests = this.#text("take");
      this.#sentEarly += requests.length;
      if (requests) events.requests(requests);
    });
    const make = vm.evalCode(`(${guest})`, "sandbox.js", { type: "global", strict: true }).unwrap();
    const made = vm.callFunction(make, vm.undefined, log, flush, tooManyCalls, vm.newNumber(limits.maxCalls)).unwrap();
    const get = (name: keyof Guest) => vm.getProp(made, name);
    this.#guest = { start: get("start"), deliver: get("deliver"), take: get("take"), stack: get("stack") };
  }

  /** Counts `work` as the program's computing. */
  compute<T>(work: () => T): T {
    const start = performance.now();
    this.#sentEarly = 0;
    this.#deadline = start + this.#computeTime - this.spent;
    try {
      return work();
    } finally {
      this.spent += performance.now() - start;
      if (this.spent > this.#computeTime) this.#halt("computeTime");
    }
  }

  /** `source` is a function expression. Throws `Unreadable` if it is no JavaScript. */
  start(source: string, catalog: string, state: string | undefined): void {
    const vm = this.#vm;
    const program = vm.evalCode(source, PROGRAM_FILE, { type: "global" });
    if (program.error) {
      const { message, lineNumber } = Object(vm.dump(program.error));
      throw new Unreadable(String(message), lineNumber);
    }
    this.#call("start", program.value, vm.newString(catalog), state === undefined ? vm.undefined : vm.newString(state));
  }

  deliver(replies: string): void {
    this.#vm.newString(replies).consume((text) => this.#call("deliver", text));
  }

  /** Runs the program until it has to wait, and gives its requests. */
  proceed(): string {
    this.#vm.runtime.executePendingJobs().unwrap();
    return this.#text("take");
  }

  #call(name: keyof Guest, ...values: QuickJSHandle[]): QuickJSHandle {
    return this.#vm.callFunction(this.#guest[name], this.#vm.undefined, values).unwrap();
  }

  #text(name: keyof Guest): string {
    return this.#call(name).consume((text) => this.#vm.getString(text));
  }

  #halt(limit: RunLimit): never {
    if (this.#halting) this.#events.halt(limit, "");
    this.#halting = true;
    this.#deadline = Infinity;
    let stack = "";
    try {
      this.#reserve.dispose();
      stack = this.#text("stack").slice(0, 4096);
    } catch {
      // The engine was stopped in mid-step, so it may not be able to say.
    }
    this.#events.halt(limit, stack);
  }
}
