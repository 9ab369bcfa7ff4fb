import { inRounds } from "../harness/stage.js";
import { median, pluck } from "../harness/statistics.js";
import { figure, verdict, withSpread } from "../report/table.js";
import type * as Role from "../roles/code.js";
import type { Measure } from "./measure.js";

const START_TARGET = 20;
const RATIO_TARGET = 2;

export const code: Measure = {
  title: "Programs in the code toolkit",
  rounds: 3,
  async run(settings) {
    const rounds = await inRounds(settings, async (stage) => {
      const { url } = await stage.server();
      await stage.host(url);
      await stage.start<typeof Role>("code", "sandbox").ask("host", url);
      const caller = stage.start<typeof Role>("code", "caller");
      await caller.ask("join", url);
      return {
        start: await caller.ask("start"),
        inTurn: await caller.ask("calls", "inTurn"),
        atOnce: await caller.ask("calls", "atOnce"),
      };
    });
    const starts = rounds.map(({ start }) => start);
    const compare = (title: string, pace: Role.Pace, when: "first" | "warm"): string[] => {
      const times = rounds.map((round) => round[pace][when]);
      const ratio = median(times.map(({ program, node }) => program / node));
      const figures = [withSpread(pluck(times, "program")), withSpread(pluck(times, "node")), figure(ratio)];
      if (when === "first") return [title, ...figures, "–", "–"];
      return [title, ...figures, `at most ${RATIO_TARGET} times`, verdict(ratio <= RATIO_TARGET)];
    };
    const start = ["A warm run with no calls", withSpread(starts), "–", "–", `under ${START_TARGET} ms`];
    return {
      head: ["work", "program, ms", "Node, ms", "ratio", "target", "result"],
      rows: [
        [...start, verdict(median(starts) < START_TARGET)],
        compare("200 calls, one after another", "inTurn", "warm"),
        compare("The same, before the warm-up", "inTurn", "first"),
        compare("200 calls at once", "atOnce", "warm"),
      ],
    };
  },
};
