import { useEffect, useState } from "preact/hooks";
import type { Room, RoomToolkit } from "../../index.js";

/** One participant's toolkits, unlisted ones included. `undefined` until the server has answered. */
export function useToolkitsOf(room: Room, id: string | undefined): RoomToolkit[] | undefined {
  const [answer, setAnswer] = useState<{ id: string; known: boolean }>();
  useEffect(() => {
    if (id === undefined) return;
    let wanted = true;
    const settle = (known: boolean) => () => wanted && setAnswer({ id, known });
    room.toolkitsOf({ id }).then(settle(true), settle(false));
    return () => {
      wanted = false;
    };
  }, [room, id]);
  if (id === undefined || answer?.id !== id) return undefined;
  return answer.known ? room.toolkits({ to: { id } }) : [];
}
