/** What a participant may do in a room. */
export interface Grants {
  /** `toolkit.tool` patterns that it may see and call. `*` matches any run of characters. */
  call: string[];
  /** Patterns of toolkit names that it may host. */
  host: string[];
  /** May watch the room's calls, without their contents. */
  observe: boolean;
  /** May host the `person` toolkit, and so answer approvals. */
  approve: boolean;
  /** May call on behalf of anyone. */
  actFor: boolean;
}

export const ALL_GRANTS: Grants = { call: ["*"], host: ["*"], observe: true, approve: true, actFor: true };
export const NO_GRANTS: Grants = { call: [], host: [], observe: false, approve: false, actFor: false };

/** The toolkit through which a person approves calls. No `host` pattern gives it. */
export const PERSON_TOOLKIT = "person";

/** Matches without backtracking: each literal piece is taken at its first fit. */
export function matches(pattern: string, name: string): boolean {
  if (pattern === "*") return true;
  const pieces = pattern.split("*");
  const first = pieces.shift() as string;
  const last = pieces.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const piece of pieces) {
    at = name.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return name.length - last.length >= at && name.endsWith(last);
}

export function matchesAny(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => matches(pattern, name));
}

const ASKING = [`${PERSON_TOOLKIT}.approve`, `${PERSON_TOOLKIT}.ask`];

/** All that a participant may call. Whoever may host may also ask a person. */
export function callPatterns({ call, host }: Grants): string[] {
  return host.length > 0 ? [...call, ...ASKING] : call;
}

export function mayCall(grants: Grants, name: string): boolean {
  return matchesAny(grants.call, name) || (grants.host.length > 0 && ASKING.includes(name));
}

export function mayHost(grants: Grants, toolkit: string): boolean {
  return toolkit === PERSON_TOOLKIT ? grants.approve : matchesAny(grants.host, toolkit);
}
