import { MessageChannel, type MessagePort } from "node:worker_threads";

/** Smaller ones cost the collector less than this costs. */
const LEAST_BYTES = 32_768;

let nowhere: MessagePort | undefined;

export function worthReleasing(chunk: Uint8Array): boolean {
  return chunk.length >= LEAST_BYTES && chunk.length === chunk.buffer.byteLength;
}

/**
 * Frees a chunk's memory now, by transferring it to a closed port. Node makes a buffer for each read of a socket, and
 * V8 answers every 32 MiB of them with a full collection, however little else there is to collect.
 */
export function release(chunk: Uint8Array): void {
  if (!nowhere) {
    nowhere = new MessageChannel().port1;
    nowhere.close();
  }
  nowhere.postMessage(undefined, [chunk.buffer as ArrayBuffer]);
}
