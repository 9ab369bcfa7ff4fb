import { CLOSE_PREFIX_BYTES, closeDataStart, readOpen } from "../../protocol/call-frames.js";
import { envelopeOf, readEnvelope } from "../../protocol/envelope.js";
import { CLOSE, type Frame, OPEN, REFUSE } from "../../protocol/frames.js";
import { describeFrame } from "./frame-words.js";
import type { World } from "./world.js";

/** Sees every frame as it is sent. */
export function overhear(world: World, wire: string, sender: "client" | "server", frame: Frame): void {
  const { type, number, bytes, start } = frame;
  if (world.trace) world.note(`${wire} ${sender === "client" ? "->" : "<-"} ${describeFrame(frame)}`);
  world.spring(type);
  if (type === REFUSE && envelopeOf(frame).code === "failed") {
    // The connection that follows would heal the breach, and hide it.
    world.fail("protocol", `The server threw ${wire} out: ${describeFrame(frame)}`);
  } else if (type === OPEN && sender === "client") {
    const { envelopeStart, dataStart } = readOpen(frame);
    const record = world.records.get(JSON.parse(readEnvelope(bytes, envelopeStart, dataStart).meta as string).id);
    if (record) record.number = number;
  } else if (type === CLOSE) {
    const outcome = readEnvelope(bytes, start + CLOSE_PREFIX_BYTES, closeDataStart(frame));
    if (outcome.code === "overloaded") world.refused.add(number);
  }
}
