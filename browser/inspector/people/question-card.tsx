import { useState } from "preact/hooks";
import type { Issue } from "../../index.js";
import { newEntry, valuesOf } from "../form/entry.js";
import { EntryEditor } from "../form/entry-editor.js";
import { messageOf } from "../format.js";
import { IssueList } from "../parts/issue-list.js";
import { OutsideLink } from "../parts/outside-link.js";
import { checkAnswer } from "./check-answer.js";
import type { WaitingQuestion } from "./desk.js";
import { Parties } from "./parties.js";
import { useSettled } from "./use-settled.js";

export function QuestionCard({ waiting, place }: { waiting: WaitingQuestion; place: number }) {
  const { name, message, schema = true, url } = waiting.request;
  const settled = useSettled(place);
  const [entry, setEntry] = useState(() => newEntry(schema));
  const [issues, setIssues] = useState<readonly Issue[]>([]);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!settled) return;
    try {
      const [answer] = valuesOf(entry);
      if (answer === undefined) throw new TypeError("Enter an answer first.");
      const found = await checkAnswer(schema, answer);
      if (found.length === 0) waiting.answer({ answer });
      setIssues(found);
    } catch (error) {
      setIssues([{ path: [], message: messageOf(error) }]);
    }
  };
  return (
    <form class="request" aria-label={`Question of ${name}`} onSubmit={submit}>
      <header>
        <span class="eyebrow">Question</span>
        <span class="badge mono">{name}</span>
      </header>
      <h3>{message}</h3>
      <Parties waiting={waiting} />
      {url && (
        <p class="well">
          Open this page first: <OutsideLink url={url} />
        </p>
      )}
      <EntryEditor title="Answer" schema={schema} entry={entry} issues={issues} onChange={setEntry} />
      {entry.mode === "json" && issues.length > 0 && (
        <div class="problem" role="alert">
          <IssueList issues={issues} />
        </div>
      )}
      <div class="actions">
        <button type="submit" class="primary" disabled={!settled}>
          Answer
        </button>
        <button type="button" disabled={!settled} onClick={() => waiting.answer({})}>
          Decline
        </button>
      </div>
    </form>
  );
}
