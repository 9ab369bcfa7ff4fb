import { NO_BYTES } from "../../protocol/bytes.js";
import type { Pack } from "../../protocol/envelope.js";
import { encodeSmallObject } from "../../protocol/json-value.js";
import { checkNumber } from "../../protocol/limits.js";
import { MAX_NAME_LENGTH, type OpenEnvelope } from "../../protocol/messages.js";
import type { Around } from "../middleware.js";

/** A participant, or just its id or its name. */
export type Address = { readonly id: string } | { readonly id?: undefined; readonly name: string };

export interface Progress {
  done?: number;
  total?: number;
  message?: string;
}

export interface CallOptions<Params = object> {
  /** The small JSON object that a tool with `params` takes beside its input. */
  params?: Params;
  /** A small JSON object for middleware and `ctx.meta`. */
  meta?: object;
  signal?: AbortSignal;
  /** A deadline for the whole call, in milliseconds. Default: the tool's, or none. */
  timeout?: number;
  /** The longest silence while waiting on the host. Default: the tool's, or 60 s for a single result and none for a stream. */
  idleTimeout?: number;
  /** The host to call. Needed for an unlisted toolkit, and where several host one name. */
  to?: Address;
  /** A participant; or, with the `actFor` grant, the `subject` of someone who is not in the room. */
  onBehalfOf?: { readonly id: string } | { readonly subject: string; readonly name?: string };
  /** With `onBehalfOf`: the server admits the call only if that participant's own grants allow it too. */
  withinGrants?: boolean;
  onProgress?: (progress: Progress) => void;
}

/** A call that is about to be made, as middleware sees it. */
export interface CallAttempt {
  /** `toolkit.tool`. */
  readonly name: string;
  readonly input: unknown;
  readonly options: CallOptions;
  /** Made with `stream`, so the result is an async iterable. */
  readonly stream: boolean;
}

/**
 * Runs around each call that a participant makes.
 *
 * @example
 * const tagged: CallMiddleware = (call, next) => next({ options: { ...call.options, meta: { tab: "main" } } });
 */
export type CallMiddleware = Around<CallAttempt, Partial<Omit<CallAttempt, "stream">>>;

/** The key under which the server watches that participant for us. Throws for what is no address. */
export function keyOf(to: Address): string {
  const key: unknown = to.id ?? to.name;
  if (typeof key !== "string" || key.length > MAX_NAME_LENGTH)
    throw new TypeError("to must be a participant, { id } or { name }.");
  return `${to.id === undefined ? "name" : "id"}:${key}`;
}

/** Checks the options, and packs those that travel with the `open`. */
export function packOptions(options: CallOptions, pack: Pack): Uint8Array {
  const { params, meta, onBehalfOf } = options;
  checkNumber("timeout", options.timeout);
  checkNumber("idleTimeout", options.idleTimeout);
  if (options.to) keyOf(options.to);
  if (params === undefined && meta === undefined && !onBehalfOf) return NO_BYTES;
  const envelope: OpenEnvelope = {};
  if (params !== undefined) envelope.params = encodeSmallObject(params, "params");
  if (meta !== undefined) envelope.meta = encodeSmallObject(meta, "meta");
  if (onBehalfOf) {
    const { id, subject, name } = onBehalfOf as Record<string, string | undefined>;
    const fits = (text: unknown = ""): boolean => typeof text === "string" && text.length <= 2 * MAX_NAME_LENGTH;
    if (!(id ?? subject) || ![id, subject, name].every(fits))
      throw new TypeError("onBehalfOf must be a participant, { id } or { subject }.");
    Object.assign(envelope, { forId: id, forSubject: subject, forName: name, within: options.withinGrants === true });
  }
  return pack(envelope);
}
