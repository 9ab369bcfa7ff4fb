import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import { collectFile, contract, stream, streamFile, tool, toolkit } from "toolroom";
import { createTestRoom } from "toolroom/testing";
import * as v from "valibot";
import { z } from "zod";
import { is } from "./same.js";

interface Row {
  readonly tags: readonly string[];
  seen?: Date;
  gaps: (number | undefined)[];
}
declare const row: Row;

const kit = toolkit({
  name: "k",
  tools: {
    zod: tool({
      input: z.object({ n: z.number().default(1), word: z.string().transform((word) => word.length) }),
      output: z.object({ unit: z.enum(["m", "s"]).default("m"), kind: z.literal("a") }),
      approval: ({ n }) => n > 1,
      run(input) {
        is<{ n: number; word: number }>()(input);
        return { kind: "a" };
      },
    }),
    ark: tool({ input: type({ n: "string.numeric.parse" }), output: type("number[]"), run: async ({ n }) => [n] }),
    valibot: tool({ input: toStandardJsonSchema(v.object({ n: v.optional(v.number(), 1) })), run: ({ n }) => n }),
    row: tool({ run: () => row }),
    union: tool({ output: z.object({ ok: z.literal(true) }), run: async () => ({ ok: true }) }),
    rows: tool({
      output: stream("json", z.object({ id: z.number() })),
      run: () => new ReadableStream<{ id: number }>(),
    }),
    copy: tool({
      input: stream("file"),
      output: stream("file"),
      run: async (parts) => streamFile(await collectFile(parts)),
    }),
    tagged: tool({
      output: stream("json", z.object({ kind: z.literal("a"), list: z.array(z.number()) })),
      async *run() {
        yield { kind: "a", list: [1] } as const;
      },
    }),
    blob: tool({ run: () => new Blob([]) }),
  },
});

await using place = createTestRoom();
await using room = await place.connect();
await using _hosted = await room.host(kit);
const client = room.toolkit(kit);
is<{ unit: "m" | "s"; kind: "a" }>()(await client.zod({ word: "" }, { signal: AbortSignal.timeout(1) }));
is<number[]>()(await client.ark({ n: "1" }));
is<number>()(await client.valibot());
is<{ tags: string[]; seen?: string; gaps: (number | null)[] }>()(await client.row());
for await (const each of client.rows()) is<{ id: number }>()(each);
is<File>()(await collectFile(client.copy(streamFile(new Blob([])))));
new Blob([(await client.blob()).data]);

// @ts-expect-error: callers give the schema's input type
client.zod({ word: 1 });
// @ts-expect-error: the same with arktype
client.ark({ n: 1 });
// @ts-expect-error: the same with valibot
client.valibot({ n: "1" });
// @ts-expect-error: the result does not meet the output
tool({ output: z.number(), run: async () => "1" });

const shared = contract({ name: "c", tools: { t: { input: z.object({ a: z.number() }), output: z.string() } } });
is<string>()(await toolkit(shared, { t: ({ a }) => a.toFixed() }).call("t", { a: 1 }));
// @ts-expect-error: the handler's result does not meet the output
toolkit(shared, { t: ({ a }) => a });
