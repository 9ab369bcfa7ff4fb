export const KiB = 1024;
export const MiB = 1024 * KiB;

/** The limits of one participant. */
export interface Limits {
  /** Bytes in one content, sent or received. More goes as a stream. Default 64 MiB. */
  maxContentBytes: number;
  /**
   * Bytes buffered for all calls together. When they run out, streams slow down, calls with large results wait to
   * start, and a call with an input of over 1 KiB that does not fit is `overloaded`. Default 256 MiB.
   */
  maxBufferedBytes: number;
  /** Levels of nesting in a JSON value. Default 128. */
  maxDepth: number;
  /** Calls that this caller has open at once. More wait in a queue. Default 4,096. */
  maxOpenCalls: number;
  /** Calls that wait in that queue. Default 65,536. */
  maxQueuedCalls: number;
  /**
   * Calls and runs that this host holds at once, with those that wait for approval. The last sixteenth is a reserve: a
   * subject gets a place in it only while it holds fewer calls than there are places left. Default 16,384.
   */
  maxHeldCalls: number;
  /** Departed callers that this host can recognise. A forgotten caller's resumed call is `lost`. Default 100,000. */
  maxRememberedCallers: number;
  /** Outcomes of keys that this host keeps. Beyond that, a repeat of the oldest is `lost`. Default 100,000. */
  maxKeys: number;
  /** Bytes in the outcomes that it keeps for them. Default 64 MiB. */
  maxKeptBytes: number;
}

export const DEFAULT_LIMITS: Limits = {
  maxContentBytes: 64 * MiB,
  maxBufferedBytes: 256 * MiB,
  maxDepth: 128,
  maxOpenCalls: 4096,
  maxQueuedCalls: 65_536,
  maxHeldCalls: 16_384,
  maxRememberedCallers: 100_000,
  maxKeys: 100_000,
  maxKeptBytes: 64 * MiB,
};

/** The limits of a server. */
export interface ServerLimits {
  /** Sockets. The server also holds at most twice as many participants, present or away. Default 50,000. */
  maxConnections: number;
  /** Rooms with someone in them. Default 10,000. */
  maxRooms: number;
  /**
   * Participants in one room, present or away. A page that has unloaded takes no place, and is in no list or gauge. The
   * server waits for as many such pages as its limits on participants and connections allow, and then forgets the
   * oldest. Default 10,000.
   */
  maxParticipants: number;
  /** Participants of one subject in one room, present or away. Default 2,500. */
  maxSubjectParticipants: number;
  /** Services whose tokens have the same `room` and grants. Default 64. */
  maxServices: number;
  /** Toolkits that one participant hosts. Default 256, which is also the most allowed. */
  maxToolkits: number;
  /** Tools in one toolkit. Default 2,000. */
  maxTools: number;
  /** Bytes in one toolkit's description. Default 8 MiB. */
  maxDescriptionBytes: number;
  /** Calls that one caller has open at once. Default 4,096. */
  maxOpenCalls: number;
  /**
   * Bytes queued for one host before new calls to it are refused. One caller gets half. A call that resumes is not
   * refused. Default 128 MiB.
   */
  maxQueuedBytes: number;
  /**
   * Bytes held for one subject in one room: descriptions, queues, and the records of whom it watches and calls. A
   * description that several participants host counts once. A client that adds records beyond twice this limit is
   * disconnected. Default 256 MiB.
   */
  maxSubjectBytes: number;
  /** The same bytes for the whole server. A service whose rooms do not fit is `overloaded`. Default 1 GiB. */
  maxServerBytes: number;
  /** Bytes of one run's input and output. Default 256 MiB. */
  maxRunBytes: number;
  /** Runs of one subject in one room that have not ended. Default 10,000. */
  maxSubjectRuns: number;
  /** Keys of one subject in one room. Default 1,000,000. */
  maxSubjectKeys: number;
  /** Bytes of the runs that are kept for one subject in one room. Default 1 GiB. */
  maxSubjectStoredBytes: number;
  /** Bytes of all the runs that are kept. Default 16 GiB. */
  maxStoredBytes: number;
  /** Milliseconds that a new connection has to say hello. Default 10,000. */
  helloTimeout: number;
  /** Bytes that a new connection may send before it is welcomed. Default 64 KiB. */
  maxHelloBytes: number;
  /** The longest resume window that the server honours, in milliseconds. Default one hour. */
  maxResumeWindow: number;
  /**
   * New calls of one subject in one room, with a second's worth as a burst. After a cut a subject may also resume
   * `maxOpenCalls` calls at once, and that allowance comes back at the same rate. Beyond it, calls that had reached
   * their host still resume, and the others count as new. Off by default.
   */
  maxCallsPerSecond: number;
  /** New connections from one address, with a second's worth as a burst. Off by default. */
  maxConnectionsPerSecond: number;
}

export const DEFAULT_SERVER_LIMITS: ServerLimits = {
  maxConnections: 50_000,
  maxRooms: 10_000,
  maxParticipants: 10_000,
  maxSubjectParticipants: 2500,
  maxServices: 64,
  maxToolkits: 256,
  maxTools: 2000,
  maxDescriptionBytes: 8_388_608,
  maxOpenCalls: 4096,
  maxQueuedBytes: 134_217_728,
  maxSubjectBytes: 268_435_456,
  maxServerBytes: 1_073_741_824,
  maxRunBytes: 268_435_456,
  maxSubjectRuns: 10_000,
  maxSubjectKeys: 1_000_000,
  maxSubjectStoredBytes: 1_073_741_824,
  maxStoredBytes: 17_179_869_184,
  helloTimeout: 10_000,
  maxHelloBytes: 65_536,
  maxResumeWindow: 3_600_000,
  maxCallsPerSecond: Infinity,
  maxConnectionsPerSecond: Infinity,
};

/** Throws unless `value` is left out or is a number of at least `least`. */
export function checkNumber(name: string, value: unknown, least = 0): void {
  if (value === undefined || (typeof value === "number" && value >= least)) return;
  throw new TypeError(`${name} must be a number of at least ${least}, not ${String(value)}.`);
}

/** The defaults with the user's changes. A misspelled or senseless limit throws. */
export function resolveLimits<T extends object>(defaults: T, changes?: Partial<T>): T {
  if (changes === undefined) return defaults;
  const limits = { ...defaults };
  for (const name of Object.keys(changes) as (keyof T & string)[]) {
    if (!(name in defaults)) throw new TypeError(`No limit is named ${name}. Try ${Object.keys(defaults).join(", ")}.`);
    checkNumber(name, changes[name], 1);
    limits[name] = changes[name] ?? defaults[name];
  }
  return limits;
}

/** Exact, so that a value one byte over a limit does not read as equal to it. */
export function formatBytes(bytes: number): string {
  if (bytes >= MiB && bytes % MiB === 0) return `${bytes / MiB} MiB`;
  return `${bytes.toLocaleString("en-US")} bytes`;
}

/** The JSON of one `ctx.checkpoint`. */
export const MAX_CHECKPOINT_BYTES = 1_048_576;
export const MAX_LISTED_RUNS = 1000;
