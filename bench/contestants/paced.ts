// The relay, Socket.IO and NATS have no flow control from end to end: unpaced, a bulk stream piles up in the server.
// So their hosts keep a fixed window in flight, and their callers acknowledge each half of it.
import { bulkChunk } from "../payloads.js";

export const WINDOW_CHUNKS = 16;
const CHUNKS_PER_ACK = WINDOW_CHUNKS / 2;

/** Sends the first window, and returns what to call at each acknowledgement. */
export function sendPaced(count: number, send: (bytes: Uint8Array) => void, end: () => void): () => void {
  let sent = 0;
  const sendMore = (chunks: number): void => {
    if (sent === count) return;
    for (const last = Math.min(count, sent + chunks); sent < last; sent++) send(bulkChunk(sent));
    if (sent === count) end();
  };
  sendMore(WINDOW_CHUNKS);
  return () => sendMore(CHUNKS_PER_ACK);
}

/** Returns what to call with each chunk that arrives. */
export function receivePaced(onChunk: (bytes: Uint8Array) => void, ack: () => void): (bytes: Uint8Array) => void {
  let received = 0;
  return (bytes) => {
    onChunk(bytes);
    if (++received % CHUNKS_PER_ACK === 0) ack();
  };
}
