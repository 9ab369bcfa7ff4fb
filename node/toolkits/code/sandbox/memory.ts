const PAGE_BYTES = 65_536;
/** The least that the engine's module accepts. Most programs need no more. */
const FIRST_PAGES = 256;
const ZEROS = Buffer.alloc(PAGE_BYTES);

/**
 * An engine's memory, which holds all of its state. The limit is set here, because QuickJS's own misses small
 * allocations. Putting the memory back takes a tenth of the time of making a new engine.
 */
export class EngineMemory {
  readonly wasm: WebAssembly.Memory;
  readonly #maxBytes: number;
  #pages: { live: Buffer; saved: Buffer }[] = [];

  constructor(maxBytes: number) {
    const maximum = Math.floor(maxBytes / PAGE_BYTES);
    this.#maxBytes = maximum * PAGE_BYTES;
    this.wasm = new WebAssembly.Memory({ initial: FIRST_PAGES, maximum });
  }

  /** Takes over the import with which the engine asks for more. Left alone, it gives a refusal that can be caught. */
  bound(imports: WebAssembly.Imports, exhausted: () => never): void {
    // The build shortens the imports' names.
    const found = Object.values(imports).flatMap((module) =>
      Object.keys(module)
        .filter((name) => String(module[name]).includes(".grow("))
        .map((name) => ({ module, name })),
    );
    const [only] = found;
    if (!only || found.length > 1) throw new Error("This build of QuickJS cannot be held to a memory limit.");
    const resize = only.module[only.name] as (bytes: number) => boolean;
    // All at once, since a page takes no real memory until it is touched.
    only.module[only.name] = (bytes: number) =>
      (bytes >>> 0 <= this.#maxBytes && resize(this.#maxBytes)) || exhausted();
  }

  save(): void {
    this.#pages = Array.from({ length: FIRST_PAGES }, (_, index) => {
      const live = Buffer.from(this.wasm.buffer, index * PAGE_BYTES, PAGE_BYTES);
      return { live, saved: live.equals(ZEROS) ? ZEROS : Buffer.from(live) };
    });
  }

  /** Puts every byte back as it was saved. False if the memory has grown, which cannot be undone. */
  restore(): boolean {
    if (this.wasm.buffer.byteLength > FIRST_PAGES * PAGE_BYTES) return false;
    // Writing only what differs leaves untouched pages without real memory.
    for (const { live, saved } of this.#pages) if (!live.equals(saved)) live.set(saved);
    return true;
  }
}
