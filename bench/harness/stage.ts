import type { ContestantName } from "../contestants/contestant.js";
import type * as Player from "../roles/player.js";
import { Child } from "./child.js";
import { startNats } from "./nats-server.js";
import type { Settings } from "./settings.js";
import type { Metered } from "./usage.js";

export type PlayerChild = Child<typeof Player>;

/** The processes of one trial, which end together. */
export class Stage {
  readonly settings: Settings;
  readonly #endings: (() => Promise<unknown>)[] = [];

  constructor(settings: Settings) {
    this.settings = settings;
  }

  defer(end: () => Promise<unknown>): void {
    this.#endings.push(end);
  }

  /** Starts a process with a file of roles/. */
  start<Functions>(file: string, role: string, contestant: ContestantName = "toolroom"): Child<Functions> {
    const { profiles, work } = this.settings;
    const flags = ["--cpu-prof", `--cpu-prof-dir=${profiles}`, `--cpu-prof-name=${work}-${role}.cpuprofile`];
    const child = new Child<Functions>(
      file,
      `${contestant}'s ${role}`,
      profiles && contestant === "toolroom" ? flags : [],
    );
    this.defer(() => child.stop());
    return child;
  }

  async server(name: ContestantName = "toolroom"): Promise<{ server: Metered; url: string }> {
    if (name === "nats") return startNats(this);
    const server: PlayerChild = this.start("player", "server", name);
    return { server, url: await server.ask("serve", name) };
  }

  async host(url: string, name: ContestantName = "toolroom"): Promise<PlayerChild | undefined> {
    if (name === "mcp") return undefined;
    const host: PlayerChild = this.start("player", "host", name);
    await host.ask("host", name, url);
    return host;
  }

  async caller(url: string, name: ContestantName = "toolroom"): Promise<PlayerChild> {
    const caller: PlayerChild = this.start("player", "caller", name);
    await caller.ask("join", name, url);
    return caller;
  }

  async end(): Promise<void> {
    // Last first, so that no client sees its server go.
    for (const end of this.#endings.splice(0).reverse()) await end();
  }
}

export async function onStage<T>(settings: Settings, trial: (stage: Stage) => Promise<T>): Promise<T> {
  const stage = new Stage(settings);
  try {
    return await trial(stage);
  } finally {
    await stage.end();
  }
}

/** Runs a trial once for each round, each time with new processes. */
export async function inRounds<T>(settings: Settings, trial: (stage: Stage) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let round = 0; round < settings.rounds; round++) results.push(await onStage(settings, trial));
  return results;
}
