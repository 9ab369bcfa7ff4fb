/**
 * The map of open calls to go on with after call `number`: now and then, a copy. V8 links a map's outgrown table to its
 * next, so once one table is in the old generation, every later call is kept until a full collection. A young map
 * dies with its tables. Nobody may be iterating over `calls`.
 */
export function renew<T>(calls: Map<number, T>, number: number): Map<number, T> {
  // A prime, since each host of a pool sees only every nth number.
  return number % 251 === 0 && calls.size < 1024 ? new Map(calls) : calls;
}
