import { ByteQueue } from "../primitives/byte-queue.js";
import { readText, readU16, readU32 } from "../primitives/bytes.js";
import type { Clock } from "../primitives/clock.js";
import { ProtocolError } from "../values/errors.js";
import { ContentFault, MAX_SMALL_JSON_BYTES } from "../values/json-value.js";
import type { Limits } from "../values/limits.js";
import { INITIAL_CREDIT } from "../wire/frames.js";
import { type Content, checkSize, decodeRecord, keepsData, RECORD_HEADER_BYTES } from "../wire/records.js";
import type { Account, Budget, Reservation } from "./budget.js";
import { CreditWindow } from "./credit-window.js";

/** What all the calls of one participant share. */
export interface Resources {
  readonly clock: Clock;
  readonly limits: Limits;
  readonly budget: Budget;
  /** A buffer of its own that need not be zeroed, where the platform has that. */
  readonly allocate?: (size: number) => Uint8Array;
  /** Is tried first on each record, and may keep `data`. With it, a gateway takes JSON without parsing it. */
  readonly decode?: (kind: number, data: Uint8Array, owner: Pick<InboxOwner, "side">) => Content | undefined;
}

export interface InboxOwner {
  readonly account: Account;
  /** `FROM_HOST` at a host, where what comes in is an input. */
  readonly side: number;
  /** Tell the sender `received` and `limit`. */
  sendCredit(): void;
}

/** The content that the reader gets next. */
interface Head {
  readonly kind: number;
  readonly label: string;
  readonly size: number;
  /** The offset just past it. */
  readonly end: number;
  data: Uint8Array | undefined;
  filled: number;
  reservation: Reservation | undefined;
}

const header = new Uint8Array(RECORD_HEADER_BYTES + MAX_SMALL_JSON_BYTES);

/**
 * The receiving side of one direction. It keeps bytes as they came and decodes a content when the reader takes it, so
 * what it holds is what the credit allows.
 *
 *     0 ── taken by the reader ── #taken ── held ── received ── may still come ── limit
 */
export class Inbox {
  received = 0;
  limit = INITIAL_CREDIT;
  /** The sender has closed, and all of its bytes are here. */
  ended = false;
  #taken = 0;
  /** Credit beyond the initial one, out of the budget. */
  #loan = 0;
  #head: Head | undefined;
  #window: CreditWindow | undefined;
  readonly #bytes = new ByteQueue();
  readonly #resources: Resources;
  readonly #owner: InboxOwner;

  constructor(resources: Resources, owner: InboxOwner) {
    this.#resources = resources;
    this.#owner = owner;
    resources.budget.calls++;
  }

  /** The reader has taken every byte that came. */
  get drained(): boolean {
    return this.#taken === this.received;
  }

  /** Starts with more than the initial credit, if the budget has plenty. */
  advance(wanted: number): void {
    this.#loan ||= this.#resources.budget.lend(wanted, true);
    this.limit = INITIAL_CREDIT + this.#loan;
  }

  /** Takes a fragment, less what came before. The bytes are borrowed until `own`. */
  accept(offset: number, bytes: Uint8Array, start: number, end: number): void {
    if (offset > this.received) throw new ProtocolError("bytes are missing");
    start += this.received - offset;
    if (start >= end) return;
    if (this.ended || this.received + end - start > this.limit) throw new ProtocolError("it passed its credit");
    this.received += end - start;
    this.#bytes.borrow(bytes, start, end);
    if (this.#window && this.received > this.#window.timedLimit) this.#window.answered(this.#resources.clock.now());
  }

  own(): void {
    this.#bytes.own();
  }

  /** The next content, if all of it is here. Throws a `ContentFault` for one that is too large or malformed. */
  take(): Content | undefined {
    const head = this.#head ?? this.#readHead();
    if (!head) return undefined;
    const { limits, decode } = this.#resources;
    const { kind, label, size } = head;
    const first = this.#bytes.first;
    let content: Content;
    if (first && !decode && !head.data && first.end - first.start >= size && !keepsData(kind)) {
      content = decodeRecord(kind, label, first.bytes, first.start, first.start + size, limits);
      this.#bytes.drop(size);
    } else {
      this.#head = head;
      if (!this.#gather(head)) return undefined;
      const data = head.data as Uint8Array;
      content = decode?.(kind, data, this.#owner) ?? decodeRecord(kind, label, data, 0, size, limits);
      this.#dropHead();
    }
    this.#taken = head.end;
    if (this.ended) this.#repayUnused();
    else if (this.limit - this.#taken < 0.75 * (INITIAL_CREDIT + this.#loan)) this.#raiseLimit(this.#taken);
    return content;
  }

  /** No more bytes will come. What is here can still be taken. */
  seal(): void {
    this.ended = true;
    this.#repayUnused();
    if (this.#head && this.#head.end > this.received) this.discard();
  }

  /** Lets go of what is here. */
  discard(): void {
    this.#dropHead();
    this.#bytes.drop(this.#bytes.length);
    if (this.ended) this.#repayUnused();
  }

  /** Bytes that wait for a stalled reader stay on loan after their stream has ended, or nothing would bound them. */
  #repayUnused(): void {
    const unused = this.#loan - Math.max(0, this.#bytes.length - INITIAL_CREDIT);
    if (unused <= 0) return;
    this.#resources.budget.repay(unused);
    this.#loan -= unused;
  }

  #readHead(): Head | undefined {
    const bytes = this.#bytes;
    if (bytes.length < RECORD_HEADER_BYTES) return undefined;
    bytes.copyTo(header, 0, 0, RECORD_HEADER_BYTES);
    const kind = header[0] as number;
    const labelSize = readU16(header, 1);
    const size = readU32(header, 3);
    const prefix = RECORD_HEADER_BYTES + labelSize;
    if (prefix > header.length) throw new ContentFault("is a malformed content");
    checkSize(size, this.#resources.limits);
    if (bytes.length < prefix) return undefined;
    if (labelSize > 0) bytes.copyTo(header, 0, 0, prefix);
    bytes.drop(prefix);
    const label = labelSize > 0 ? readText(header, RECORD_HEADER_BYTES, prefix) : "";
    const end = this.#taken + prefix + size;
    return { kind, label, size, end, data: undefined, filled: 0, reservation: undefined };
  }

  /** Moves what has come of `head` into its own buffer, once there is credit for all of it. Says if it is whole. */
  #gather(head: Head): boolean {
    if (head.end > (this.ended ? this.received : this.limit)) {
      if (this.ended || head.reservation) return false;
      this.#raiseLimit(this.#taken);
      if (head.end > this.limit) {
        head.reservation = { account: this.#owner.account, size: head.size, granted: () => this.#raiseLimit(head.end) };
        this.#resources.budget.reserve(head.reservation);
      }
      if (head.end > this.limit) return false;
    }
    head.data ??= this.#resources.allocate?.(head.size) ?? new Uint8Array(head.size);
    const size = Math.min(head.size - head.filled, this.#bytes.length);
    this.#bytes.copyTo(head.data, head.filled, 0, size);
    this.#bytes.drop(size);
    head.filled += size;
    return head.filled === head.size;
  }

  #dropHead(): void {
    const reservation = this.#head?.reservation;
    this.#head = undefined;
    if (reservation) this.#resources.budget.release(reservation);
  }

  /** Lets the sender run one window past `from`. */
  #raiseLimit(from: number): void {
    const { budget, clock } = this.#resources;
    this.#window ??= new CreditWindow();
    // Credit that was given cannot be taken back, so the loan always covers it.
    const wanted = Math.floor(
      Math.max(this.#window.next(from, this.limit, clock.now(), budget.calls), this.limit - from, INITIAL_CREDIT),
    );
    const change = wanted - INITIAL_CREDIT - this.#loan;
    if (change > 0) this.#loan += budget.lend(change, false);
    else {
      budget.repay(-change);
      this.#loan += change;
    }
    this.limit = Math.max(this.limit, from + INITIAL_CREDIT + this.#loan);
    this.#owner.sendCredit();
  }
}
