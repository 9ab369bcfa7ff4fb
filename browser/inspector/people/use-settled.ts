import { useEffect, useState } from "preact/hooks";

const SETTLE_TIME = 500;

/** False just after a card has appeared or moved, when a click on it was most likely meant for what was there before. */
export function useSettled(place: number): boolean {
  const [settledAt, setSettledAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(place), SETTLE_TIME);
    return () => clearTimeout(timer);
  }, [place]);
  return settledAt === place;
}
