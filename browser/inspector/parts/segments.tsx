import type { ComponentChildren } from "preact";

interface Props<Value extends string> {
  label: string;
  options: Partial<Record<Value, ComponentChildren>>;
  value: Value;
  look?: "segments" | "tabs" | "views";
  onChange(value: NoInfer<Value>): void;
}

/** A row of buttons, of which one is pressed. */
export function Segments<Value extends string>({ label, options, value, look = "segments", onChange }: Props<Value>) {
  return (
    <fieldset class={look} aria-label={label}>
      {(Object.keys(options) as Value[]).map((each) => (
        <button key={each} type="button" aria-pressed={each === value} onClick={() => each !== value && onChange(each)}>
          {options[each]}
        </button>
      ))}
    </fieldset>
  );
}
