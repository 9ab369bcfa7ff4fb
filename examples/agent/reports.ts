import { stream, streamFile, tool, toolkit } from "toolroom";
import { z } from "zod";

const BYTES = 20_000_000;

function salesCsv(): string {
  const rows = Array.from({ length: 1000 }, (_, n) => `shop-${n % 37},${1 + (n % 9)},${(n * 7919) % 100_000}\n`).join(
    "",
  );
  return `shop,units,cents\n${rows.repeat(Math.ceil(BYTES / rows.length))}`;
}

export const reports = toolkit({
  name: "reports",
  tools: {
    sales: tool({
      description: "Exports all sales as a CSV file",
      summarize: "Exporting the sales",
      input: z.object({}),
      output: stream("file"),
      readOnly: true,
      run: () => streamFile(new File([salesCsv()], "sales.csv", { type: "text/csv" })),
    }),
  },
});
