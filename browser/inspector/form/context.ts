import { createContext } from "preact";
import type { Issue, JsonValue } from "../../index.js";
import type { Shape } from "./shape.js";

export type Path = readonly (string | number)[];

/** What every field of one form shares. */
export const FormContext = createContext<{ root: unknown; issues: readonly Issue[]; secret: readonly string[] }>({
  root: undefined,
  issues: [],
  secret: [],
});

/** A control edits one value. `undefined` means that it is left out. */
export interface ControlProps<S extends Shape = Shape> {
  id: string;
  shape: S;
  path: Path;
  value: JsonValue | undefined;
  required: boolean;
  invalid: boolean;
  onChange(value: JsonValue | undefined): void;
}

/** Whether one of a tool's `secret` paths covers this one. */
export function isSecret(path: Path, secret: readonly string[]): boolean {
  return secret.some((each) =>
    each.split(".").every((key, at) => at < path.length && (key === "*" || key === String(path[at]))),
  );
}
