import { stream, tool } from "toolroom";
import { gate } from "./server.js";

/** A tool that reads an upload. `begun` opens at its first chunk, and `ended` with "whole" or the code of its error. */
export function uploadReader() {
  const [begun, ended] = [gate(), gate()];
  async function run(items) {
    try {
      for await (const _ of items) begun.open();
      ended.open("whole");
    } catch (error) {
      ended.open(error.code);
    }
  }
  return { read: tool({ input: stream("binary"), run }), begun, ended };
}
