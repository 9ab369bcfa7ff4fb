// A process that has not loaded toolroom yet. Each function gives the milliseconds of its steps.
import { checkQuote, order } from "../payloads.js";

function stopwatch(): () => number {
  let last = performance.now();
  return () => {
    const before = last;
    last = performance.now();
    return last - before;
  };
}

export async function serve() {
  const lap = stopwatch();
  const { createServer } = await import("toolroom/server");
  const load = lap();
  const server = await createServer({ port: 0 });
  return { load, ready: lap(), url: server.roomUrl("bench") };
}

export async function host(url: string) {
  const lap = stopwatch();
  const { connect } = await import("toolroom");
  const load = lap();
  const { shop } = await import("../contestants/shop.js");
  await (await connect(url)).host(shop);
  return { load, ready: lap() };
}

export async function call(url: string) {
  const lap = stopwatch();
  const { connect } = await import("toolroom");
  const load = lap();
  const room = await connect(url);
  const ready = lap();
  checkQuote(order(1), await room.call("shop.quote", order(1)));
  return { load, ready, call: lap() };
}
