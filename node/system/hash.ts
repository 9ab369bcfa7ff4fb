import { createHash, hash as hashOnce } from "node:crypto";

/** The first 128 bits of SHA-256, in hexadecimal so that it is safe in a path and after a command-line flag. */
export function hash(data: Uint8Array | string): string {
  // A slice of the whole digest's text would keep all of that alive, with every participant's id.
  return hashOnce("sha256", data, "buffer").toString("hex", 0, 16);
}

/** All of SHA-256, in hexadecimal. */
export async function sha256Of(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const sum = createHash("sha256");
  for await (const chunk of chunks) sum.update(chunk);
  return sum.digest("hex");
}
