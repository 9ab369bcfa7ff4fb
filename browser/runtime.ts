import type { Runtime } from "../src/runtime.js";
import { after } from "../src/timers.js";
import { pack } from "./pack.js";
import { validator } from "./validator.js";

let channel: MessageChannel | undefined;
const due: (() => void)[] = [];

/** A message to oneself is the one kind of task that a hidden tab does not throttle. */
function next(action: () => void): void {
  if (due.push(action) > 1) return;
  channel ??= new MessageChannel();
  const { port1, port2 } = channel;
  port1.onmessage = () => {
    // A port with a listener keeps a process alive, where this build is loaded by a test runner.
    port1.onmessage = null;
    for (const each of due.splice(0)) each();
  };
  port2.postMessage(0);
}

export const runtime: Runtime = {
  clock: { now: () => performance.now(), wall: () => Date.now(), after, defer: next, next, random: Math.random },
  pack,
  validator,
  serving: () => import("../src/serving.js"),
};
