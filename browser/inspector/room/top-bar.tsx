import { Brand } from "../parts/brand.js";
import { IconButton } from "../parts/icon.js";
import { ThemeButton } from "../parts/theme-button.js";
import type { Visit } from "../session/visit.js";
import { Link } from "./navigation.js";

export function TopBar({ visit: { room, place, desk }, onForgetToken }: { visit: Visit; onForgetToken(): void }) {
  const connected = room.status === "connected";
  const unable = desk.state === "denied" || desk.state === "failed";
  const why = desk.state === "denied" ? "This needs a token with the approve grant." : desk.problem;
  return (
    <header class="top-bar">
      <Brand />
      <span class="slash" aria-hidden="true" />
      <h1>
        <Link to={{}}>{place.name}</Link>
      </h1>
      <span class={connected ? "pill good" : "pill warn"} role="status">
        {connected ? "Connected" : "Reconnecting"}
      </span>
      <span class="spacer" />
      <label class="switch" title={unable ? why : "Approvals and questions for a person come to this tab."}>
        <input
          type="checkbox"
          checked={desk.state === "open"}
          disabled={unable}
          onClick={(event) => {
            event.preventDefault();
            if (desk.state === "open") void desk.shut();
            else if (desk.state === "shut") void desk.open();
          }}
        />
        <span>{desk.state === "denied" ? "No approve grant" : "Take requests"}</span>
      </label>
      <ThemeButton />
      {place.keyed && <IconButton icon="lock" label="Leave and forget the token" onClick={onForgetToken} />}
    </header>
  );
}
