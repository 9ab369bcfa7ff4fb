import type { IncomingMessage } from "node:http";
import { DEFAULT_LIMITS, formatBytes } from "../../../protocol/limits.js";
import { Gathered } from "../gathered.js";
import { invalid, Refusal } from "./errors.js";
import { essence, parameter } from "./headers.js";

const { maxContentBytes, maxBufferedBytes } = DEFAULT_LIMITS;
/** How long a client may be silent in a body that is being gathered. */
const SILENCE = 30_000;
const NEWLINE = 0x0a;

/** The bytes of bodies that one gateway holds, for all of its requests together. */
export interface Holdings {
  bytes: number;
}

/** A request's body. It is read only as it is taken, so a slow tool slows the sender. */
export class Body {
  /** Unknown for a chunked body. */
  readonly size: number | undefined;
  readonly #request: IncomingMessage;
  readonly #holdings: Holdings;
  #held = 0;
  #released = false;
  #wake: (() => void) | undefined;

  constructor(request: IncomingMessage, holdings: Holdings) {
    const { "content-length": length = 0, "transfer-encoding": chunked } = request.headers;
    this.size = chunked ? undefined : Number(length);
    this.#request = request;
    this.#holdings = holdings;
  }

  async *chunks(silence?: number): AsyncGenerator<Buffer> {
    const request = this.#request;
    const coding = essence(request.headers["content-encoding"]);
    if (coding && coding !== "identity") throw invalid("Send the body without a Content-Encoding.", 415);
    while (!this.#released) {
      const chunk: Buffer | null = request.read();
      if (chunk) yield chunk;
      else if (request.complete) return;
      else if (request.destroyed) break;
      else await this.#change(silence);
    }
    throw invalid("The body was cut short.");
  }

  /** All of it, up to the limit of one content. `advice` says how to send more. */
  async whole(advice = "More needs a tool that takes a stream."): Promise<Buffer<ArrayBuffer>> {
    const check = (size: number): void => checkSize(size, "The body", advice);
    check(this.size ?? 0);
    const gathered = new Gathered();
    for await (const chunk of this.chunks(SILENCE)) {
      check(gathered.size + chunk.length);
      this.#hold(gathered.size + chunk.length);
      gathered.add(chunk, this.size);
    }
    return gathered.take();
  }

  /** Its lines of UTF-8. */
  async *lines(): AsyncGenerator<string> {
    const line = new Gathered();
    const add = (piece: Buffer): void => {
      checkSize(line.size + piece.length, "A line of the body", "Send smaller values.");
      this.#hold(line.size + piece.length);
      line.add(piece);
    };
    for await (let chunk of this.chunks()) {
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
        add(chunk.subarray(0, end));
        yield this.decoder("utf-8")(line.take(), true);
        chunk = chunk.subarray(end + 1);
      }
      add(chunk);
    }
    yield this.decoder("utf-8")(line.take(), true);
  }

  /** Decodes piece by piece, never splitting a character. A byte-order mark is kept. */
  decoder(charset = parameter(this.#request.headers["content-type"], "charset") ?? "utf-8") {
    let decoder: InstanceType<typeof TextDecoder>;
    try {
      decoder = new TextDecoder(charset, { fatal: true, ignoreBOM: true });
    } catch {
      throw invalid("The charset of the Content-Type is unknown. Send UTF-8.", 415);
    }
    return (bytes: Uint8Array | undefined, last: boolean): string => {
      try {
        return decoder.decode(bytes, { stream: !last });
      } catch {
        throw invalid(`The body is not ${decoder.encoding} text. Name its charset, or its type, in Content-Type.`);
      }
    };
  }

  /** The call is over. */
  release(): void {
    this.#hold(0);
    this.#released = true;
    this.#wake?.();
  }

  #hold(bytes: number): void {
    if (this.#released) return;
    if (bytes > this.#held && this.#holdings.bytes + bytes - this.#held > maxBufferedBytes)
      throw new Refusal("overloaded", `The server holds ${formatBytes(maxBufferedBytes)} of request bodies already.`);
    this.#holdings.bytes += bytes - this.#held;
    this.#held = bytes;
  }

  /** Not the request's own iterator: leaving that would destroy the socket, which still has to carry the response. */
  #change(silence: number | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const stop = (): void => {
        clearTimeout(timer);
        this.#request.off("readable", wake).off("close", wake);
      };
      const wake = (): void => resolve(stop());
      const giveUp = (): void => {
        stop();
        reject(new Refusal("timeout", `No more of the body came for ${SILENCE / 1000} s.`, 408));
      };
      const timer = silence === undefined ? undefined : setTimeout(giveUp, silence);
      this.#wake = wake;
      this.#request.on("readable", wake).on("close", wake);
    });
  }
}

function checkSize(size: number, what: string, advice: string): void {
  if (size <= maxContentBytes) return;
  const limit = `maxContentBytes (${formatBytes(maxContentBytes)})`;
  throw new Refusal("too_large", `${what} is ${formatBytes(size)} or more, over ${limit}. ${advice}`);
}
