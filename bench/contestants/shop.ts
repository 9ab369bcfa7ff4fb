// The toolkit that toolroom's host offers, in Node and in a page.
import { jsonSchema, stream, tool, toolkit } from "toolroom";
import { bulkChunk, COUNT_SCHEMA, ORDER_SCHEMA, type Order, QUOTE_SCHEMA, quote, textChunk } from "../payloads.js";

const input = jsonSchema<{ count: number }>(COUNT_SCHEMA);

export const shop = toolkit({
  name: "shop",
  tools: {
    quote: tool({ input: jsonSchema<Order>(ORDER_SCHEMA), output: QUOTE_SCHEMA, run: quote }),
    text: tool({
      input,
      output: stream("text", { type: "string" }),
      async *run({ count }) {
        for (let index = 0; index < count; index++) yield textChunk(index);
      },
    }),
    bulk: tool({
      input,
      output: stream("binary"),
      async *run({ count }) {
        for (let index = 0; index < count; index++) yield bulkChunk(index);
      },
    }),
  },
});
