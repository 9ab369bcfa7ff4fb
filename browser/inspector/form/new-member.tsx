import { useState } from "preact/hooks";
import { Icon } from "../parts/icon.js";

/** Asks for the name of a member that an object's schema does not list. */
export function NewMember({ taken, onAdd }: { taken: string[]; onAdd(name: string): void }) {
  const [name, setName] = useState("");
  const usable = name !== "" && !taken.includes(name);
  const add = (): void => {
    onAdd(name);
    setName("");
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || name === "") return;
    event.preventDefault();
    if (usable) add();
  };
  return (
    <div class="new-member">
      <input
        type="text"
        aria-label="Name of a new field"
        placeholder="Name of a new field"
        spellcheck={false}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <button type="button" class="add" disabled={!usable} onClick={add}>
        <Icon name="plus" />
        Add field
      </button>
    </div>
  );
}
