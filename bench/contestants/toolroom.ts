import { type BinaryContent, connect } from "toolroom";
import type { Client } from "./contestant.js";
import { shop } from "./shop.js";

export async function serve(port: number): Promise<string> {
  const { createServer } = await import("toolroom/server");
  return (await createServer({ port })).roomUrl("bench");
}

export async function host(url: string): Promise<void> {
  await (await connect(url, { name: "host" })).host(shop);
}

export async function join(url: string): Promise<Client> {
  const room = await connect(url);
  await room.waitFor("shop");
  return {
    quote: (order) => room.call("shop.quote", order),
    async text(count, onChunk) {
      for await (const text of room.stream("shop.text", { count })) onChunk(text as string);
    },
    async bulk(count, onChunk) {
      for await (const chunk of room.stream("shop.bulk", { count })) onChunk((chunk as BinaryContent).data);
    },
  };
}
