import { useState } from "preact/hooks";
import type { Issue } from "../../index.js";
import { messageOf } from "../format.js";
import { Segments } from "../parts/segments.js";
import { FormContext } from "./context.js";
import { type Entry, switchMode } from "./entry.js";
import { Field } from "./field.js";

interface Props {
  title: string;
  schema: unknown;
  entry: Entry;
  /** Shown under the raw JSON. */
  help?: string;
  issues?: readonly Issue[];
  secret?: readonly string[];
  onChange(entry: Entry): void;
}

/** Edits one JSON value, in a form made from its schema or as raw JSON. */
export function EntryEditor({ title, schema, entry, help, issues = [], secret = [], onChange }: Props) {
  const [problem, setProblem] = useState<string>();
  const change = (make: () => Entry): void => {
    try {
      onChange(make());
      setProblem(undefined);
    } catch (error) {
      setProblem(messageOf(error));
    }
  };
  return (
    <fieldset class="editor" aria-label={title}>
      <div class="editor-head">
        <h3>{title}</h3>
        <Segments
          label={`How to enter the ${title.toLowerCase()}`}
          options={{ form: "Form", json: "JSON" }}
          value={entry.mode}
          onChange={() => change(() => switchMode(entry))}
        />
      </div>
      {entry.mode === "form" ? (
        <FormContext.Provider value={{ root: schema, issues, secret }}>
          <Field
            name="value"
            schema={schema}
            path={[]}
            value={entry.value}
            required
            onChange={(value) => onChange({ mode: "form", value })}
          />
        </FormContext.Provider>
      ) : (
        <>
          <textarea
            class="block mono"
            aria-label={`${title} as JSON`}
            spellcheck={false}
            value={entry.text}
            onInput={({ currentTarget }) => change(() => ({ mode: "json", text: currentTarget.value }))}
          />
          {help && <p class="help">{help}</p>}
        </>
      )}
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
    </fieldset>
  );
}
