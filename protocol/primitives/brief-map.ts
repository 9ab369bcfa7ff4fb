/** A table is replaced after this many deletions, or twice its size if that is more. */
const RENEW_AFTER = 256;

/**
 * A map whose entries come and go all the time. V8 makes a `Map`'s next table in the generation of the one before, and a
 * dead table in the old generation keeps all that it held alive until a full collection. So the table is made anew now
 * and then, and stays young.
 */
export class BriefMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deleted = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): boolean {
    const map = this.#map;
    if (!map.delete(key)) return false;
    if (++this.#deleted > Math.max(RENEW_AFTER, 2 * map.size)) {
      this.#map = new Map(map);
      this.#deleted = 0;
    }
    return true;
  }

  /** In the order in which they came. One that goes meanwhile is left out, and one that comes may be. */
  *values(): Generator<Value> {
    for (const [key, value] of this.#map) if (this.#map.has(key)) yield value;
  }
}
