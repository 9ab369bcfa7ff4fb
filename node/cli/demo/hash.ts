import { createHash } from "node:crypto";
import { jsonSchema, stream, tool, toolkit } from "../../index.js";

/** Enough for a smooth bar, however large the file. */
const UPDATES = 200;

export const hash = toolkit({
  name: "hash",
  description: "The demo's Node process",
  tools: {
    text: tool({
      description: "Give the SHA-256 of a text",
      input: jsonSchema<{ text: string }>({
        type: "object",
        properties: { text: { type: "string" } },
        required: ["text"],
      }),
      output: jsonSchema<string>({ type: "string" }),
      readOnly: true,
      run: ({ text }) => createHash("sha256").update(text).digest("hex"),
    }),
    sha256: tool({
      description: "Hash a file of any size, with progress",
      input: stream("file"),
      output: stream("json", {
        type: "object",
        properties: { done: { type: "integer" }, total: { type: "integer" }, sha256: { type: "string" } },
        required: ["done", "total"],
      }),
      readOnly: true,
      async *run(parts) {
        let digest = createHash("sha256");
        let told = 0;
        for await (const { data, offset = 0, size: total } of parts) {
          digest.update(data);
          const done = offset + data.length;
          if (done === total) {
            yield { done, total, sha256: digest.digest("hex") };
            [digest, told] = [createHash("sha256"), 0];
          } else if (done - told >= total / UPDATES) {
            told = done;
            yield { done, total };
          }
        }
      },
    }),
  },
});
