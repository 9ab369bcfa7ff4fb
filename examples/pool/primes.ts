import { tool, toolkit } from "toolroom";
import { z } from "zod";

function isPrime(n: number): boolean {
  for (let divisor = 2; divisor * divisor <= n; divisor++) if (n % divisor === 0) return false;
  return n >= 2;
}

export default toolkit({
  name: "primes",
  tools: {
    count: tool({
      description: "Count the primes from one number up to another, which is left out",
      input: z.object({ from: z.int().min(0), to: z.int().max(1e7) }),
      // So a caller may repeat a call that was lost with its worker.
      readOnly: true,
      run({ from, to }) {
        let count = 0;
        for (let n = from; n < to; n++) if (isPrime(n)) count++;
        return { count, worker: process.pid };
      },
    }),
  },
});
