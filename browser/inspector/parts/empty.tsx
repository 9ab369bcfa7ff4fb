import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./icon.js";

/** Stands where there is nothing to show, and says what to do next. */
export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <h3>{title}</h3>
      {children}
    </div>
  );
}
