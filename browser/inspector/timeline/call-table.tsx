import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Row } from "./call-log.js";
import { CallRow } from "./call-row.js";

/** As in timeline.css. */
const ROW_HEIGHT = 28;
const SPARE_ROWS = 3;

interface Props {
  rows: Row[];
  live: boolean;
  /** The person has scrolled away from the newest row, or back to it. */
  onAway(away: boolean): void;
}

/** Draws only the rows that are in view, so its cost does not grow with the room's traffic. */
export function CallTable({ rows, live, onAway }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    const observer = new ResizeObserver(() => setHeight(element.clientHeight));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (live) box.current?.scrollTo(0, 0);
  }, [live]);
  const onScroll = (): void => {
    const { scrollTop } = box.current as HTMLElement;
    if (scrollTop > 0 !== top > 0) onAway(scrollTop > 0);
    setTop(scrollTop);
  };
  const first = Math.max(0, Math.min(rows.length, Math.floor(top / ROW_HEIGHT)) - SPARE_ROWS);
  const shown = rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 2 * SPARE_ROWS);
  return (
    <div ref={box} class="call-table" onScroll={onScroll}>
      <table aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            <th class="time">Started</th>
            <th class="name">Tool</th>
            <th class="caller">Caller</th>
            <th class="host">Host</th>
            <th class="duration">Duration</th>
            <td class="bar" />
            <th class="bytes">In</th>
            <th class="bytes">Out</th>
            <th class="outcome">Outcome</th>
          </tr>
        </thead>
        <tbody style={{ height: `${rows.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}>
          {/* Keyed by place: at thousands of calls a second, filling the same rows again is cheaper than making new ones. */}
          {[...shown.entries()].map(([place, row]) => (
            <CallRow key={place} row={row} />
          ))}
        </tbody>
      </table>
    </div>
  );
}
