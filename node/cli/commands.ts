import type { Command } from "commander";

interface Entry {
  summary: string;
  /** Loaded only when the command is run, so that none pays for another's packages. */
  load(): Promise<{ define(command: Command): void }>;
}

export const COMMANDS: Record<string, Entry> = {
  serve: { summary: "run a server for any number of rooms", load: () => import("./commands/serve.js") },
};
