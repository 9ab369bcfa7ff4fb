import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { GRACE } from "./times.js";

const POLL = 20;

export const HAS_GROUPS = process.platform !== "win32";

/** A program and all that it starts. */
export class ProcessGroup {
  readonly #id: number;
  readonly #dismissGuard: () => void;
  #ending: Promise<void> | undefined;

  /** `id` is that of a process which leads its own group. */
  constructor(id: number) {
    this.#id = id;
    this.#dismissGuard = HAS_GROUPS ? guard(id) : () => {};
  }

  get alive(): boolean {
    return this.#signal(0);
  }

  /** Resolves once its processes are gone, or have been sent SIGKILL. */
  end(): Promise<void> {
    this.#ending ??= this.#end().finally(this.#dismissGuard);
    return this.#ending;
  }

  async #end(): Promise<void> {
    if (!HAS_GROUPS) {
      const flags = ["/pid", String(this.#id), "/t", "/f"];
      if (this.alive) await once(spawn("taskkill", flags, { stdio: "ignore" }), "exit").catch(() => {});
      return;
    }
    this.#signal("SIGTERM");
    // Once the group is empty its id may be given to another, so it is watched and not just killed later.
    for (let waited = 0; this.alive; waited += POLL) {
      if (waited >= GRACE) return void this.#signal("SIGKILL");
      await sleep(POLL);
    }
  }

  #signal(signal: NodeJS.Signals | 0): boolean {
    try {
      return process.kill(HAS_GROUPS ? -this.#id : this.#id, signal);
    } catch {
      return false;
    }
  }
}

/**
 * A group of its own does not get the terminal's Ctrl-C, and a host that is killed can tell nobody. So a small process
 * waits on a pipe, and kills the group if that closes without a word. Nothing of a caller's reaches this shell.
 */
function guard(id: number): () => void {
  try {
    const watcher = spawn("/bin/sh", ["-c", `read word || kill -s KILL -- -${id}`], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      env: {},
    });
    watcher.on("error", () => {});
    watcher.stdin.on("error", () => {});
    return () => watcher.stdin.end("\n");
  } catch {
    // The system is out of processes or descriptors. The command itself is running, and must still be ended.
    return () => {};
  }
}
