import { useState } from "preact/hooks";
import { RoomPage } from "./room/room-page.js";
import { currentRoom } from "./session/address.js";
import { ChooseRoom, Door, JoinFailed, Joining, TokenForm } from "./session/door.js";
import { Session } from "./session/session.js";
import { useStore } from "./store.js";

export function App() {
  const [session] = useState(() => {
    const room = currentRoom();
    return room === undefined ? undefined : new Session(room);
  });
  useStore(session);
  const now = session?.now;
  if (session && now?.state === "joined")
    return <RoomPage visit={now.visit} onForgetToken={() => session.forgetToken()} />;
  return (
    <Door>
      {!session && <ChooseRoom />}
      {session && now?.state === "joining" && <Joining room={session.name} />}
      {session && now?.state === "locked" && <TokenForm session={session} refusal={now.refusal} />}
      {session && now?.state === "failed" && <JoinFailed session={session} code={now.code} message={now.message} />}
    </Door>
  );
}
