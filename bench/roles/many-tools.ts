// The host or the caller of one large toolkit.
import { connect, jsonSchema, type Room, tool, toolkit } from "toolroom";
import { inLanes } from "../harness/lanes.js";
import { checkQuote, ORDER_SCHEMA, type Order, order, QUOTE_SCHEMA, quote } from "../payloads.js";

let room: Room;

/** No two tools have the same schemas, so that no cache of compiled ones helps. */
function quoteTool(url: string, index: number) {
  const own = { [`note${index}`]: { type: "string", description: `A note for ${url}.` } };
  return tool({
    description: `Gives the price of an order in market ${index}, in that market's currency and before tax.`,
    input: jsonSchema<Order>({ ...ORDER_SCHEMA, properties: { ...ORDER_SCHEMA.properties, ...own } }),
    output: { ...QUOTE_SCHEMA, properties: { ...QUOTE_SCHEMA.properties, ...own } },
    run: quote,
  });
}

export async function host(url: string, count: number): Promise<void> {
  const tools = Array.from({ length: count }, (_, index) => [`quote${index}`, quoteTool(url, index)] as const);
  await (await connect(url)).host(toolkit({ name: "markets", tools: Object.fromEntries(tools) }));
}

export async function join(url: string, count: number): Promise<void> {
  room = await connect(url);
  await room.waitFor(`markets.quote${count - 1}`);
}

export async function callEach(count: number): Promise<void> {
  await inLanes(
    16,
    (index) => index < count,
    async (index) => checkQuote(order(index), await room.call(`markets.quote${index}`, order(index))),
  );
}
