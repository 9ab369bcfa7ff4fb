// MeshAgent's framing. A message is a first packet, with its type and a count, and then that many packets of its body.
// The body is an 8-byte length, a JSON header of that length, and a payload.
import { isRecord } from "../../../protocol/content.js";
import { ProtocolError } from "../../../protocol/errors.js";
import { KiB, MiB } from "../../../protocol/limits.js";
import { Gathered } from "../gathered.js";
import { MAX_BODY_BYTES } from "./limits.js";

const PREFIX_BYTES = 12;
const LENGTH_BYTES = 8;
/** The client takes pieces of any size, and is slow to join many. */
const PIECE_BYTES = MiB;
const MAX_TYPE_BYTES = 512;

export type Header = Record<string, unknown>;

export interface Packed {
  readonly header: Header;
  readonly payload?: Uint8Array;
}

export interface Message {
  readonly id: bigint;
  readonly type: string;
  /** Over `MAX_BODY_BYTES` only the start is kept. */
  readonly body: Buffer;
  readonly size: number;
}

function prefix(id: bigint, index: number, more: number): Buffer {
  const bytes = Buffer.allocUnsafe(PREFIX_BYTES + more);
  bytes.writeBigUInt64BE(id);
  bytes.writeUInt32BE(index, 8);
  return bytes;
}

export function toPackets(id: bigint, type: string, { header, payload = new Uint8Array() }: Packed): Buffer[] {
  const text = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeBigUInt64BE(BigInt(text.length));
  const body = Buffer.concat([length, text, payload]);
  const count = Math.ceil(body.length / PIECE_BYTES);
  const first = prefix(id, 0, 4 + Buffer.byteLength(type));
  first.write(type, first.writeUInt32BE(count, PREFIX_BYTES));
  const pieces = Array.from({ length: count }, (_, at) => {
    const piece = body.subarray(at * PIECE_BYTES, (at + 1) * PIECE_BYTES);
    const packet = prefix(id, at + 1, piece.length);
    piece.copy(packet, PREFIX_BYTES);
    return packet;
  });
  return [first, ...pieces];
}

/** Gives nothing for a body that makes no sense. */
export function unpack(body: Buffer): Required<Packed> | undefined {
  try {
    const end = LENGTH_BYTES + Number(body.readBigUInt64BE());
    const header: unknown = end <= body.length && JSON.parse(body.toString("utf8", LENGTH_BYTES, end));
    return isRecord(header) ? { header, payload: body.subarray(end) } : undefined;
  } catch {
    return undefined;
  }
}

/** Joins one connection's packets into messages. */
export class Assembler {
  readonly #body = new Gathered();
  #current: { id: bigint; type: string; count: number; next: number; size: number; start?: Buffer } | undefined;

  /** Gives the message that `packet` completes. Throws a `ProtocolError` for one that is out of place. */
  add(packet: Buffer): Message | undefined {
    if (packet.length < PREFIX_BYTES) throw new ProtocolError("A packet is too short.");
    const [id, index, piece] = [packet.readBigUInt64BE(), packet.readUInt32BE(8), packet.subarray(PREFIX_BYTES)];
    let message = this.#current;
    if (index !== (message?.next ?? 0) || id !== (message?.id ?? id))
      throw new ProtocolError("A packet is out of order.");
    if (!message) {
      if (piece.length < 4 || piece.length > 4 + MAX_TYPE_BYTES)
        throw new ProtocolError("A first packet is malformed.");
      message = { id, type: piece.toString("utf8", 4), count: piece.readUInt32BE(), next: 0, size: 0 };
    } else {
      message.size += piece.length;
      if (message.size <= MAX_BODY_BYTES) this.#body.add(piece, MAX_BODY_BYTES);
      else message.start ??= Buffer.concat([this.#body.take(), piece], KiB);
    }
    this.#current = message.next++ < message.count ? message : undefined;
    if (this.#current) return undefined;
    return { id, type: message.type, size: message.size, body: message.start ?? this.#body.take() };
  }
}
