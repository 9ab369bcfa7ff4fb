import { stream, streamFile, tool, toolkit } from "toolroom";
import { z } from "zod";

const BYTES = 20_000_000;

function salesCsv(): string {
  let csv = "order,units,cents\n";
  for (let order = 1; csv.length < BYTES; order++) csv += `${order},${1 + (order % 9)},${(order * 7919) % 100_000}\n`;
  return csv;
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
