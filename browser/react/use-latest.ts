import { useInsertionEffect, useRef } from "react";

/** The value of the last render that was committed. One that React abandons is never seen. */
export function useLatest<T>(value: T): { readonly current: T } {
  const latest = useRef(value);
  // It runs before every other effect, and React 18 does not warn of it on a server, as it does of a layout effect.
  useInsertionEffect(() => {
    latest.current = value;
  });
  return latest;
}
