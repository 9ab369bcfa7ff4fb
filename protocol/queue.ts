/** First in, first out. `Array.shift` copies the whole array once it is large. */
export class Queue<T> {
  #items: (T | undefined)[] = [];
  #head = 0;
  length = 0;

  push(item: T): void {
    this.#items[this.#head + this.length++] = item;
  }

  peek(): T | undefined {
    return this.#items[this.#head];
  }

  shift(): T | undefined {
    if (this.length === 0) return undefined;
    const item = this.#items[this.#head];
    this.#items[this.#head++] = undefined;
    if (--this.length === 0 && this.#items.length <= 1024) this.#head = 0;
    else if (this.#head > 1024 && this.#head > this.length) {
      this.#items = this.#items.slice(this.#head, this.#head + this.length);
      this.#head = 0;
    }
    return item;
  }
}
