import type { ContestantName } from "../contestants/contestant.js";

/** Each gives a program's path, and installs it first where it can. */
export interface Programs {
  nats(): Promise<string>;
  redis(): Promise<string>;
  /** With the flags to launch it with. */
  chromium(): Promise<{ executablePath: string; args: string[] }>;
}

export interface Settings {
  /** The name of the measure that is running. */
  work: string;
  contestants: ContestantName[];
  rounds: number;
  /** The length of a timed round. */
  milliseconds: number;
  /** The folder for toolroom's CPU profiles, if they are wanted. */
  profiles: string | undefined;
  programs: Programs;
}
