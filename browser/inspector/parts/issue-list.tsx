import type { Issue } from "../../index.js";

export function IssueList({ issues }: { issues: readonly Issue[] }) {
  return (
    <ul class="issues">
      {issues.map(({ path, message }) => (
        <li key={`${path} ${message}`}>
          <code>{path.join(".")}</code> {message}
        </li>
      ))}
    </ul>
  );
}
