/** A blob's address is on this page's origin, so a peer's bytes never get a type that a browser would run. */
export const inertUrl = (parts: BlobPart[]): string =>
  URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));

export function download(parts: BlobPart[], name: string): void {
  const href = inertUrl(parts);
  Object.assign(document.createElement("a"), { href, download: name || "download" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}
