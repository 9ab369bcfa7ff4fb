import { Boundary } from "../parts/boundary.js";
import { ApprovalCard } from "./approval-card.js";
import type { Waiting } from "./desk.js";
import { QuestionCard } from "./question-card.js";

/** The approvals and questions that wait, oldest first. It never takes the focus: a key meant for a form must not answer one. */
export function Requests({ waiting }: { waiting: Waiting[] }) {
  return (
    <aside class="requests" aria-label="Requests" data-empty={waiting.length === 0}>
      <h2 aria-live="polite">
        {waiting.length > 0 && (
          <>
            Waiting for you <span class="count urgent">{waiting.length}</span>
          </>
        )}
      </h2>
      {waiting.map((each, place) => (
        <Boundary key={each.id}>
          {each.kind === "approval" ? (
            <ApprovalCard waiting={each} place={place} />
          ) : (
            <QuestionCard waiting={each} place={place} />
          )}
        </Boundary>
      ))}
    </aside>
  );
}
