import { returnBuffer } from "../primitives/buffer-pool.js";
import { view } from "../primitives/bytes.js";
import type { Clock } from "../primitives/clock.js";
import { Batch, type Frame, FULL_MESSAGE_BYTES, MAX_FRAGMENT_BYTES, PING, PONG, readFrame } from "../wire/frames.js";
import { LinkWindow } from "./link-window.js";
import { type Lane, Scheduler } from "./scheduler.js";
import { DONE_DELAY } from "./timing.js";

/** One side of a WebSocket, or of anything else that carries whole messages in order. */
export interface Socket {
  /**
   * Returns true if it is finished with `bytes`. Otherwise it may keep them, or call `release` when it no longer does.
   * It may write over them.
   */
  send(bytes: Uint8Array, release?: () => void): boolean;
  /** Closes once what was sent has left. */
  close(): void;
  /** Closes at once. */
  abort(): void;
}

/**
 * A long burst goes on in parts, so that the next process works on one part while this one works on the next. Each message
 * costs as much as a dozen small calls, so this leaves a caller's own parts whole.
 */
const FRAMES_PER_MESSAGE = 256;

/** Where a participant's frames go out: a socket's link, or one room's channel of a service's. */
export interface Link {
  /** Nothing waits and the window is open, so a frame may be written without taking its turn. */
  readonly free: boolean;
  /** Sends `frame` with the next message, ahead of the lanes and whatever the window says. */
  write(frame: Frame, slot?: number): void;
  schedule(lane: Lane): void;
  /** For a frame that is in no hurry: it leaves with the next message, or alone after a short delay. */
  scheduleLate(lane: Lane): void;
  flush(): void;
}

/** Frames over a socket: it packs those of one turn of the event loop into one message, paces them, and answers pings. */
export class SocketLink implements Link {
  /** Set with each message that leaves, for whoever clears it. */
  hasSent = false;
  readonly #socket: Socket;
  readonly #clock: Clock;
  readonly #batch = new Batch();
  readonly #window = new LinkWindow();
  readonly #scheduler = new Scheduler();
  /** `late` and `due` wait for the next turn, and `due` then sends. */
  #state: "idle" | "late" | "due" | "stopped" = "idle";
  #written = 0;
  #pong = -1;
  #heartbeat = false;
  #cancelLateFlush: (() => void) | undefined;

  constructor(socket: Socket, clock: Clock) {
    this.#socket = socket;
    this.#clock = clock;
  }

  get free(): boolean {
    return this.#scheduler.empty && this.#batch.length < this.#window.room;
  }

  /** Passes a message's frames to `handle`. Throws a `ProtocolError` at the first that is malformed. */
  receive(bytes: Uint8Array, handle: (frame: Frame) => void): void {
    for (let at = 0, count = 1; at < bytes.length && this.#state !== "stopped"; count++) {
      if (count % FRAMES_PER_MESSAGE === 0) this.flush();
      const frame = readFrame(bytes, at);
      at = frame.end;
      if (frame.type === PING) {
        this.#pong = frame.number;
        this.#wake();
      } else if (frame.type === PONG) {
        this.#window.pong(frame.number, this.#clock.now());
        if (!this.#scheduler.empty) this.#wake();
      } else handle(frame);
    }
  }

  write(frame: Frame, slot?: number): void {
    if (this.#state === "stopped") return;
    this.#batch.add(frame, slot);
    if (this.#batch.length >= FULL_MESSAGE_BYTES || ++this.#written >= FRAMES_PER_MESSAGE) this.#send();
    else this.#wake();
  }

  schedule(lane: Lane): void {
    if (this.#state === "stopped") return;
    this.#scheduler.add(lane);
    this.#wake();
  }

  scheduleLate(lane: Lane): void {
    if (this.#state === "stopped") return;
    this.#scheduler.add(lane);
    if (this.#state === "idle") this.#wake("late");
  }

  ping(): void {
    this.#heartbeat = true;
    this.#wake();
  }

  flush(): void {
    if (this.#state === "stopped") return;
    this.#state = "idle";
    const batch = this.#batch;
    if (this.#pong >= 0) batch.begin(PONG, 0, this.#pong, 0, 0);
    this.#pong = -1;
    do {
      const full = Math.min(FULL_MESSAGE_BYTES, this.#window.room);
      while (!this.#scheduler.empty && batch.length < full) this.#scheduler.emit(batch);
      this.#send();
    } while (this.#state === "idle" && !this.#scheduler.empty && this.#window.room > 0);
  }

  /** Sends and receives no more. Closing the socket is its owner's job. */
  stop(): void {
    this.#state = "stopped";
    this.#cancelLateFlush?.();
  }

  /** Not at the end of this tick: under load, the sockets and timers that are due bring more frames for the same write. */
  #wake(state: "late" | "due" = "due"): void {
    const clock = this.#clock;
    if (this.#state === "idle") (clock.soon ?? clock.next)(() => this.#endTurn());
    if (this.#state !== "stopped") this.#state = state;
  }

  /** A busy caller's next call takes its late frames along, so only an idle one needs the timer. */
  #endTurn(): void {
    if (this.#state === "due") this.flush();
    else if (this.#state === "late") {
      this.#state = "idle";
      this.#cancelLateFlush ??= this.#clock.after(DONE_DELAY, () => {
        this.#cancelLateFlush = undefined;
        this.flush();
      });
    }
  }

  #send(): void {
    const batch = this.#batch;
    this.#written = 0;
    if (this.#heartbeat || this.#window.wantsPing(batch.length)) {
      batch.begin(PING, 0, this.#window.ping(batch.length, this.#clock.now()), 0, 0);
      this.#heartbeat = false;
    }
    if (batch.length === 0) return;
    this.#window.wrote(batch.length);
    this.hasSent = true;
    const { bytes, length } = batch;
    // A large message often has to wait for the socket, and a new buffer for each would cost more than filling it.
    const release = length > MAX_FRAGMENT_BYTES ? () => returnBuffer(bytes) : undefined;
    batch.reset(this.#socket.send(view(bytes, 0, length), release));
  }
}
