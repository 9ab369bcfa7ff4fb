/** Stops reading, and throws `tooLarge()`, as soon as there are more than `limit` bytes. */
export async function readAll(
  chunks: AsyncIterable<Uint8Array>,
  limit: number,
  tooLarge: () => Error,
  onProgress?: (bytes: number) => void,
): Promise<Buffer<ArrayBuffer>> {
  const all: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw tooLarge();
    all.push(chunk);
    onProgress?.(size);
  }
  return Buffer.concat(all, size);
}
