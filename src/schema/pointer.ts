/** The keys that a `#/a/b` reference names. */
export function pointerKeys(reference: string): string[] {
  let pointer = reference;
  try {
    pointer = decodeURIComponent(reference);
  } catch {
    // Some generators do not encode a name, so a stray % stands for itself.
  }
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** What lies at the end of the keys, following own properties only. */
export function valueAt(root: unknown, keys: string[]): unknown {
  return keys.reduce((node, key) => (Object.hasOwn(Object(node), key) ? Object(node)[key] : undefined), root);
}
