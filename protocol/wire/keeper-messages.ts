// What clients and the server's keeper say to each other about runs, keys and the slots of pools. Every request can be
// repeated without harm, so a client that loses its link simply sends it again on the next one.
import type { RunState } from "../values/run-state.js";
import type { BehalfEntry, CallParty } from "./messages.js";
import type { Outcome } from "./outcome.js";

/** The most data in one piece of a run's input or output. */
export const MAX_PIECE_BYTES = 262_144;

/** The code with which a host refuses a call whose key is taken elsewhere: by the `host` in its `data`, or else by a run. */
export const MOVED = "moved";

/** A place in a run's input or output: so many whole records, and so many bytes of the next. */
export interface Position {
  readonly item: number;
  readonly offset: number;
}

/** Either `count` whole records, or a part of one large record. The last such part has a `count` of 1, and the others 0. */
export interface Piece extends Position {
  readonly count: number;
  readonly data: Uint8Array;
}

export function positionAfter({ item, offset, count, data }: Piece): Position {
  return count > 0 ? { item: item + count, offset: 0 } : { item, offset: offset + data.length };
}

export interface RunProgress {
  done?: number;
  total?: number;
  message?: string;
}

/** A run as its readers are told of it. */
export interface RunEntry {
  id: string;
  key?: string;
  name: string;
  state: RunState;
  items: number;
  progress?: RunProgress;
  error?: Outcome;
  attempts: number;
  host?: CallParty;
  createdAt: number;
  endedAt?: number;
  /** Whether its tool gives a stream. Known once it has started. */
  streams?: boolean;
  /** These three are only in a list of `all`. */
  caller?: CallParty;
  onBehalfOf?: CallParty;
  withheld?: true;
}

/** A call's `to`. */
export interface Target {
  id?: string;
  name?: string;
  subject?: string;
}

export interface StartRequest {
  /** Made by the client, so that a repeat finds the same run. */
  id: string;
  name: string;
  key?: string;
  /** With a key: the fingerprint of the input and params. */
  print?: string;
  /** It is of JSON's text and not of its value, so it cannot be compared with that of a call. */
  printOfText?: boolean;
  params?: string;
  meta?: string;
  to?: Target;
  /** The application named that host, so it may be another subject's personal toolkit. */
  named?: boolean;
  forId?: string;
  forSubject?: string;
  forName?: string;
  within?: boolean;
  wait?: boolean;
  startTimeout?: number;
  /** Left out, it is kept for its host's `keys.ttl`. */
  keep?: number;
  /** The input is a stream. */
  streamed?: boolean;
  /** More input follows in another `start`. The run exists for others only after the last. */
  more?: boolean;
  piece?: Piece;
}

export interface ReadRequest extends Position {
  id: string;
  /** Names the request for `forget`. */
  tag: number;
  /** The host that serves the run reads its input. */
  input?: boolean;
  /** The `mark` of the last reply. With it, a change of state or progress is also answered. */
  seen?: string;
  /** The reader wants one result, so it is also answered once the run's tool turns out to give a stream. */
  single?: boolean;
}

/** What every reader needs to know of a run. */
export type RunBrief = Pick<RunEntry, "name" | "state" | "items" | "error" | "streams">;

export interface ReadReply {
  /** A whole `RunEntry`, and a `mark` beside it, if the request had `seen`. */
  run: RunBrief;
  mark?: string;
  /** The item with which `data` begins, or in which. It may be before the one that was asked for. */
  first?: number;
  data?: Uint8Array;
  next?: Position;
}

export interface ListRequest {
  /** The runs of every subject. */
  all?: boolean;
  name?: string;
  state?: RunState;
  key?: string;
  limit?: number;
  after?: string;
  /** The answer waits while this is the id of the newest run that fits, or while it is empty and there is none. */
  since?: string;
  /** With `since`: names the request for `forget`. */
  tag?: number;
}

/** The server gives a run to a host. */
export interface Assignment {
  id: string;
  /** Names this attempt in its reports. */
  token: string;
  name: string;
  key?: string;
  params?: string;
  meta?: string;
  caller: BehalfEntry;
  onBehalfOf?: BehalfEntry;
  streamed: boolean;
  /** A call has had its key at this host. Give that call's outcome, and never start the tool. */
  repeatsCall?: boolean;
  /** Its tool's `timeout` ends it. Not set for the run of a `background` call, nor by a server of an earlier release. */
  timed?: boolean;
  /** How many records the input has. */
  inputItems: number;
  /** All of them, if they are small. */
  input?: Uint8Array;
  /** How many items of output are stored. */
  items: number;
  /** The subject of the host at which it was approved. */
  approvedAt?: string;
  checkpoint?: { state: string; items: number };
}

/** All that has happened in an attempt since its last report. A host has one report of a run unanswered at a time. */
export interface Report {
  id: string;
  token: string;
  /** Rises with each report that is no repeat. */
  sequence: number;
  /** The tool will be entered when this report has been answered. `ttl` is its host's `keys.ttl`. */
  begin?: { streams: boolean; repeatable: boolean; ttl?: number };
  approved?: boolean;
  waiting?: boolean;
  progress?: RunProgress;
  piece?: Piece;
  checkpoint?: { state: string; items: number };
  /** With `handOver` it ended because its host is leaving or busy, so another may go on with it. */
  end?: { outcome?: Outcome; handOver?: boolean; ttl: number };
}

/** A host asks whether it may run a call under a key. */
export interface ClaimRequest {
  name: string;
  key: string;
  caller: string;
  onBehalfOf?: string;
  to?: Target;
  /** The host is a member of a pool, so `to` is no part of the key. */
  pool?: boolean;
  /** Made by the host, so that a repeat finds its own claim. */
  nonce: string;
  ttl: number;
  /** The caller knows no keeper. It does not say its `to`, so its keys may be at several hosts. */
  earlier?: boolean;
  /** The fingerprint that a `start` with the same input and params has. */
  print?: string;
}

export type ClaimReply =
  { verdict: "yours"; hash: string } | { verdict: "host"; id: string } | { verdict: "run" } | { verdict: "lost" };

/** A caller waits for a slot of a pool. */
export interface QueueRequest {
  name: string;
  tag: number;
  /** The subject whose call it is. */
  user: string;
  /** Milliseconds that it has waited already. */
  waited: number;
  /** It cannot wait, and wants a slot only if one is free. */
  now?: boolean;
}

export type QueueReply = { verdict: "slot"; host: string } | { verdict: "busy" | "away" | "none" };

/** Each request by its `op`, with its reply. */
export interface KeeperRequests {
  /** `unsupported` says why no run can be made here, though a call with a key can. */
  start: [StartRequest, { id?: string; unsupported?: string }];
  read: [ReadRequest, ReadReply];
  status: [{ id: string }, { run: RunEntry }];
  /** The reply repeats `all`, which a server of an earlier release would ignore. */
  list: [ListRequest, { runs: RunEntry[]; next?: string; all?: boolean }];
  /** With `upload`, only a run whose input is still arriving. Others may have joined one that was accepted. */
  cancel: [{ id: string; upload?: boolean }, object];
  /** Ends the wait of a `read`, a `list` or a `queue`. */
  forget: [{ tag: number }, object];
  /** The call for which a slot at that host was given has ended meanwhile. */
  giveBack: [{ host: string; toolkit: string }, object];
  /** `stop`: the run is no longer this host's. */
  report: [Report, { stop?: boolean }];
  /** After an error that leaves in doubt whether the key was taken, it must be settled under the `hash` in the error's `data`. */
  claim: [ClaimRequest, ClaimReply];
  /** Without `ttl` the tool never started, and the key is free again. */
  settle: [{ hash: string; nonce: string; ttl?: number }, object];
  queue: [QueueRequest, QueueReply];
  /** `seen` counts the assignments of that toolkit since its `watch`. */
  slots: [{ toolkit: string; free: number; seen: number }, object];
}

/** What the keeper says unasked. */
export type KeeperNotice =
  | ({ op: "assign" } & Assignment)
  | { op: "abort"; id: string; token: string }
  /** Send `slots` for this toolkit now, and whenever they change. */
  | { op: "watch"; toolkit: string }
  /** To a service, whose slots all rooms share: so many of this room's calls and runs could use one now. */
  | { op: "want"; toolkit: string; count: number }
  /** A call that waited for this toolkit has got a slot. */
  | { op: "moved"; toolkit: string };
