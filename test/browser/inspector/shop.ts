// A small shop's toolkits, for the tests and the picture.
import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { content, file, stream, ToolError, tool, toolkit } from "toolroom";
import { z } from "zod";

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const SALES = [42, 48, 45, 58, 64, 61, 73, 79, 76, 92, 104, 121];

function chart(title: string): string {
  const lines = [0, 40, 80, 120].map(
    (value) =>
      `<path d="M44 ${216 - value * 1.3}H464" stroke="#e9ebf0"/><text x="36" y="${220 - value * 1.3}" text-anchor="end">${value}k</text>`,
  );
  const bars = SALES.map(
    (value, at) =>
      `<rect x="${52 + at * 34.5}" y="${216 - value * 1.3}" width="23" height="${value * 1.3}" rx="3" fill="${at === 11 ? "#2457d6" : "#9db6f3"}"/><text x="${63.5 + at * 34.5}" y="233" text-anchor="middle">${MONTHS[at]}</text>`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="372" viewBox="0 0 480 248" font-family="Inter, sans-serif" font-size="11" fill="#6c7383"><rect width="480" height="248" fill="#fff"/><text x="16" y="30" font-size="14" font-weight="600" fill="#181b21">${title.replace(/[<&]/g, " ")}</text>${lines.join("")}${bars.join("")}</svg>`;
}

export const reports = toolkit({
  name: "reports",
  description: "Charts and exports of the shop's figures.",
  tools: {
    chart: tool({
      description: "Draws one of the shop's figures, month by month.",
      readOnly: true,
      input: z.object({
        metric: z.enum(["revenue", "orders", "refunds"]),
        year: z.int().min(2020).max(2030),
        title: z.string().optional().describe("Printed above the bars."),
        regions: z.array(z.enum(["europe", "americas", "asia"])).optional(),
      }),
      output: content("file"),
      run: ({ metric, year, title }) =>
        file({ name: `${metric}-${year}.svg`, mimeType: "image/svg+xml", data: chart(title ?? metric) }),
    }),
    export: tool({
      description: "Streams the months' figures, and then waits for new ones.",
      output: stream("json"),
      async *run(_, ctx) {
        for (const [at, revenue] of SALES.entries()) {
          ctx.progress({ done: at + 1, total: 18, message: `Reading ${MONTHS[at]}` });
          yield { month: MONTHS[at], revenue: revenue * 1000, final: at < 11 };
        }
        if (!ctx.signal.aborted) await once(ctx.signal, "abort");
      },
    }),
    import: tool({
      description: "Takes in a CSV file of any size.",
      input: stream("file"),
      params: z.object({ table: z.string() }),
      async run(parts, ctx) {
        let bytes = 0;
        let name = "";
        for await (const part of parts) [name, bytes] = [part.name, bytes + part.data.length];
        return { name, bytes, ...ctx.params };
      },
    }),
  },
});

export const orders = toolkit({
  name: "orders",
  description: "The shop's orders.",
  tools: {
    search: tool({
      description: "Finds orders by customer or product.",
      readOnly: true,
      input: z.object({ query: z.string().min(1), limit: z.int().min(1).max(100).default(20) }),
      async run({ query, limit }) {
        await pause(query.length * 4);
        return SALES.slice(0, limit).map((total, at) => ({ order: `A-${1040 + at}`, total }));
      },
    }),
    refund: tool({
      description: "Pays an order back to its customer.",
      destructive: true,
      approval: true,
      input: z.object({ order: z.string(), amount: z.number().positive() }),
      run: ({ order }) => ({ refunded: order }),
    }),
    ship: tool({
      description: "Hands an order to a carrier.",
      input: z.object({ order: z.string() }),
      run({ order }, ctx) {
        if (order === "A-0")
          throw new ToolError("out_of_stock", "Nothing of A-0 is in stock.", { data: { due: "Friday" } });
        const schema = z.object({ speed: z.enum(["standard", "express"]), parcels: z.int().min(1) });
        return ctx.ask({ message: `How should ${order} be shipped?`, schema });
      },
    }),
  },
});

export const page = toolkit({
  name: "page",
  description: "What a customer has open.",
  tools: {
    selection: tool({ description: "Gives the selected text.", readOnly: true, run: () => "Walnut desk, 140 cm" }),
    highlight: tool({ description: "Marks a product.", input: z.object({ sku: z.string() }), run: () => true }),
  },
});
