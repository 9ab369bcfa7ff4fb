import type { ToolError } from "../../index.js";
import { IssueList } from "../parts/issue-list.js";
import { JsonView } from "../parts/json-view.js";

const ADVICE = new Map([
  ["invalid_input", "Mend the input and call again."],
  ["invalid_output", "The host has to mend the tool or its output schema."],
  ["unavailable", "Call again when its host is back."],
  ["overloaded", "Wait a moment and call again."],
  ["failed", "Its stack is in the host's log."],
  ["lost", "Check its effect before you call again."],
]);

const STARTED = { no: "The tool did not run.", maybe: "The tool may have run.", yes: "The tool had started." };

export function Failure({ error: { code, message, started, issues = [], data } }: { error: ToolError }) {
  return (
    <div class={code === "cancelled" ? "failure mild" : "failure"} role="alert">
      <p>{message}</p>
      {issues.length > 1 && <IssueList issues={issues} />}
      {data !== undefined && <JsonView value={data} compact />}
      <p class="help">
        {STARTED[started]} {ADVICE.get(code)}
      </p>
    </div>
  );
}
