import type { Clock } from "../primitives/clock.js";

/** What one peer's calls hold of the budget, so that no peer can take all of it. */
export interface Account {
  reserved: number;
  kept: number;
  demanded: number;
  /** The most that it may have reserved, if that is not the usual part. One reservation is always allowed. */
  share?(): number;
}

export function openAccount(): Account {
  return { reserved: 0, kept: 0, demanded: 0 };
}

/** Room for one whole content that is larger than its call's credit. */
export interface Reservation {
  readonly account: Account;
  readonly size: number;
  readonly granted: () => void;
}

/** A stream that waits for its turn to pull from its producer. */
export interface Puller {
  readonly account: Account;
  wake(): void;
}

/** How many producers may be working on a large content at once, before anyone knows its size. */
const PULLS_PER_TICK = 8;

/**
 * Shares out one participant's `maxBufferedBytes`. A stalled stream can hold only credit and read-ahead, so those get
 * a share each and cannot starve what a reader is waiting for:
 *
 * - a quarter is lent to incoming streams as credit;
 * - a half is reserved for incoming contents that a reader waits for;
 * - an eighth keeps outgoing contents that were produced ahead of their reader;
 * - an eighth keeps outgoing contents that were produced on demand, once that share is used up.
 */
export class Budget {
  readonly total: number;
  readonly #quarter: number;
  readonly #clock: Clock;
  #lent = 0;
  #reserved = 0;
  /** Outgoing bytes that are not yet confirmed. */
  kept = 0;
  /** How many calls have begun. */
  calls = 0;
  #demanded = 0;
  readonly #reservations = new Set<Reservation>();
  readonly #pullers = new Set<Puller>();
  #pulling = 0;
  #waking = false;

  constructor(total: number, clock: Clock) {
    this.total = total;
    this.#quarter = total / 4;
    this.#clock = clock;
  }

  get used(): number {
    return this.#lent + this.#reserved + this.kept;
  }

  /** Streams may no longer produce ahead of their readers. */
  get pressed(): boolean {
    return this.kept >= this.#quarter / 2;
  }

  /** Lends a part of what is free, so that late streams still get some. A `spare` loan leaves half of it untouched. */
  lend(wanted: number, spare: boolean): number {
    const free = (spare ? this.#quarter / 2 : this.#quarter) - this.#lent;
    const loan = Math.max(0, Math.floor(Math.min(wanted, free / 4)));
    this.#lent += loan;
    return loan;
  }

  repay(loan: number): void {
    this.#lent -= loan;
  }

  reserve(reservation: Reservation): void {
    this.#reservations.add(reservation);
    this.#grant();
  }

  /** Counts a content that exists already, whether or not there is room. */
  occupy({ account, size }: Reservation): void {
    this.#reserved += size;
    account.reserved += size;
  }

  /** Ends a reservation, granted or not. */
  release(reservation: Reservation): void {
    if (!this.#reservations.delete(reservation)) {
      this.#reserved -= reservation.size;
      reservation.account.reserved -= reservation.size;
    }
    this.#grant();
  }

  /** Notes outgoing bytes that were produced on demand or, if negative, confirmed. */
  demand(account: Account, bytes: number): void {
    this.#demanded += bytes;
    account.demanded += bytes;
    if (bytes < 0) this.#wakeSoon();
  }

  /** Starts a pull that may give a large content, or queues `puller` to be woken. Follow it with `pulled`. */
  startPull(puller: Puller): boolean {
    if (this.#pulling < PULLS_PER_TICK && this.#affords(puller)) {
      this.#pulling++;
      return true;
    }
    this.#pullers.add(puller);
    this.#wakeSoon();
    return false;
  }

  pulled(): void {
    if (this.#pulling > 0) this.#pulling--;
  }

  forget(puller: Puller): void {
    if (this.#pullers.size > 0) this.#pullers.delete(puller);
  }

  #affords({ account }: Puller): boolean {
    return this.#demanded < this.#quarter / 2 || account.demanded === 0;
  }

  #wakeSoon(): void {
    if (this.#waking || this.#pullers.size === 0) return;
    this.#waking = true;
    this.#clock.next(() => {
      this.#waking = false;
      // A producer that has given nothing in a whole tick is idle, and must not hold up the others.
      this.#pulling = 0;
      let woken = 0;
      for (const puller of this.#pullers) {
        if (!this.#affords(puller)) continue;
        this.#pullers.delete(puller);
        puller.wake();
        if (++woken === PULLS_PER_TICK) return this.#wakeSoon();
      }
    });
  }

  /**
   * In order, but past a peer that holds much already. One reservation may always proceed. A small one may pass the line
   * and overdraw a little, or two large contents that come slowly would stop every call that is over its first credit.
   */
  #grant(): void {
    const quarter = this.#quarter;
    let blocked = false;
    for (const reservation of this.#reservations) {
      const { account, size } = reservation;
      const extra = size <= quarter / 16 ? quarter / 16 : 0;
      if (blocked && extra === 0) continue;
      if (account.reserved > 0 && account.reserved + size > (account.share?.() ?? quarter + extra)) continue;
      if (this.#reserved > 0 && this.#reserved + size > 2 * quarter + 4 * extra) {
        if (extra > 0) return;
        blocked = true;
        continue;
      }
      this.#reservations.delete(reservation);
      this.occupy(reservation);
      reservation.granted();
    }
  }
}
