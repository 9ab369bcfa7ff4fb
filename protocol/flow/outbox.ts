import { ByteQueue } from "../primitives/byte-queue.js";
import { ProtocolError } from "../values/errors.js";
import { INITIAL_CREDIT } from "../wire/frames.js";
import { type RecordParts, writeRecord } from "../wire/records.js";
import type { Account, Budget, Puller } from "./budget.js";

/**
 * The sending side of one direction. It keeps every byte until the receiver confirms it, which is all that resuming
 * needs.
 *
 *     0 ── let go ── confirmed ── on its way ── sent ── waits for its turn or for credit ── end
 */
export class Outbox implements Puller {
  confirmed = 0;
  sent = 0;
  end = 0;
  /** The receiver's credit. */
  limit = INITIAL_CREDIT;
  /** No more will be written. */
  closed = false;
  #account: Account;
  /** The receiver's reader has taken everything up to here, and waits. */
  #awaited = -1;
  /** Kept bytes that were produced on demand. */
  #demanded = 0;
  /** Its last content was small, so its next is expected to be. */
  #isSmall = false;
  #pull: "none" | "ahead" | "counted" | "demanded" = "none";
  #wake: (() => void) | undefined;
  readonly #bytes = new ByteQueue();
  readonly #budget: Budget;

  constructor(budget: Budget, account: Account) {
    this.#budget = budget;
    this.#account = account;
  }

  get account(): Account {
    return this.#account;
  }

  set account(account: Account) {
    this.#account.kept -= this.#bytes.length;
    account.kept += this.#bytes.length;
    if (this.#demanded > 0) this.#budget.demand(this.#account, -this.#demanded);
    this.#demanded = 0;
    this.#account = account;
  }

  /** The producer has been asked for a content and has not given it yet. */
  get pulling(): boolean {
    return this.#pull !== "none";
  }

  /** Bytes that may be sent now. */
  get sendable(): number {
    return Math.max(0, Math.min(this.end, this.limit) - this.sent);
  }

  /**
   * Whether the producer may be asked for a content. If not, wait for `changed`; on `"ask"`, first have the receiver
   * say when its reader waits.
   */
  startPull(): "pull" | "wait" | "ask" {
    if (this.end >= this.limit) return "wait";
    const pressed = this.#budget.pressed;
    if (pressed && this.#awaited !== this.end) return "ask";
    const counted = pressed || !this.#isSmall;
    if (counted && !this.#budget.startPull(this)) return "wait";
    this.#pull = pressed ? "demanded" : counted ? "counted" : "ahead";
    return "pull";
  }

  changed(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  wake(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  write(content: RecordParts): void {
    const budget = this.#budget;
    const before = this.#bytes.length;
    writeRecord(this.#bytes, content);
    const size = this.#bytes.length - before;
    this.#isSmall = size <= INITIAL_CREDIT;
    this.end += size;
    budget.kept += size;
    this.#account.kept += size;
    if (this.#pull === "demanded") {
      this.#demanded += size;
      budget.demand(this.#account, size);
    }
    this.#endPull();
  }

  close(): void {
    this.closed = true;
    this.#endPull();
    this.#budget.forget(this);
    this.wake();
  }

  /** Copies the next `size` bytes to be sent. */
  read(target: Uint8Array, at: number, size: number): void {
    this.#bytes.copyTo(target, at, this.sent - this.confirmed, size);
    this.sent += size;
  }

  credit(received: number, limit: number, readerWaits: boolean): void {
    if (received > this.end) throw new ProtocolError("it confirmed bytes that were never sent");
    this.#confirm(received);
    this.limit = Math.max(this.limit, limit);
    if (readerWaits) this.#awaited = received;
    this.wake();
  }

  /** The route is new: what was not confirmed goes again. */
  rewind(): void {
    this.sent = this.confirmed;
    this.wake();
  }

  /** Lets go of everything. */
  discard(): void {
    this.#confirm(this.end);
    this.close();
  }

  #confirm(received: number): void {
    const size = received - this.confirmed;
    if (size <= 0) return;
    this.#bytes.drop(size);
    this.confirmed = received;
    this.sent = Math.max(this.sent, received);
    this.#budget.kept -= size;
    this.#account.kept -= size;
    const demanded = Math.min(size, this.#demanded);
    this.#demanded -= demanded;
    if (demanded > 0) this.#budget.demand(this.#account, -demanded);
  }

  #endPull(): void {
    if (this.#pull === "counted" || this.#pull === "demanded") this.#budget.pulled();
    this.#pull = "none";
  }
}
