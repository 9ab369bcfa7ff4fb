import { useEffect, useState } from "preact/hooks";

/** Renders the component again every `period` milliseconds, if there is one. */
export function useTick(period: number | undefined): void {
  const [, setTicks] = useState(0);
  useEffect(() => {
    if (period === undefined) return;
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), period);
    return () => clearInterval(timer);
  }, [period]);
}
