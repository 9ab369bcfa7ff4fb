import { isEventStream, isJson, isJsonLines } from "./media.js";
import { type Node, nodeOf, type References } from "./references.js";

/** What an operation says of its success. */
export interface Responses {
  readonly accept: string;
  /** It answers with events or JSON lines, and with nothing else. */
  readonly streams: boolean;
  /** The schemas of its results, if each of them is JSON with a schema. */
  readonly schemas: unknown[] | undefined;
}

export function readResponses(operation: Node, references: References): Responses {
  const responses = nodeOf(operation.responses);
  const successes = Object.keys(responses).filter((status) => status.startsWith("2"));
  const contents = (successes.length > 0 ? successes : ["default"]).map((status) => {
    try {
      return Object.entries(nodeOf(references.follow(responses[status]).content));
    } catch {
      // A call works without knowing what will come back.
      return [];
    }
  });
  const types = [...new Set(contents.flat().map(([type]) => type))].filter((type) => /^[ -~]+\/[ -~]+$/.test(type));
  const json = types.filter(isJson);
  const wanted = json.length > 0 ? json : types.filter((type) => type !== "*/*");
  const schemas = contents.map((content) => nodeOf(content.find(([type]) => isJson(type))?.[1]).schema);
  return {
    accept: `${wanted.join(", ") || "application/json"}, */*;q=0.1`,
    streams: types.length > 0 && types.every((type) => isEventStream(type) || isJsonLines(type)),
    schemas: successes.length > 0 && schemas.every(Boolean) ? schemas : undefined,
  };
}
