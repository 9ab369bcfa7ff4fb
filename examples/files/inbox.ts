import { contract, stream, tool } from "toolroom";
import { z } from "zod";

// It becomes part of a path, so it can hold no separator.
const id = z.uuid();

/** What the two peers agree on. One implements it, and the other calls it with the same types. */
export const inbox = contract({
  name: "inbox",
  tools: {
    put: tool({ description: "Keep a file of any size", input: stream("file"), output: z.object({ id }) }),
    get: tool({ description: "Give a file back", input: z.object({ id }), output: stream("file"), readOnly: true }),
  },
});
