// Many participants in one process.
import { connect, type Room, tool, toolkit } from "toolroom";
import { shop } from "../contestants/shop.js";
import { inLanes } from "../harness/lanes.js";
import { checkCount, checkQuote, order } from "../payloads.js";

const AT_ONCE = 50;
const rooms: Room[] = [];
const tab = toolkit({ name: "tab", tools: { title: tool({ run: () => "A page" }) } });

async function forEach<Item>(items: Item[], job: (item: Item, index: number) => Promise<unknown>): Promise<void> {
  await inLanes(
    AT_ONCE,
    (index) => index < items.length,
    (index) => job(items[index] as Item, index),
  );
}

/** One participant for each address. It has joined when it sees `toolkit`. */
export function join(urls: string[], toolkit: string): Promise<void> {
  return forEach(urls, async (url) => {
    const room = await connect(url);
    rooms.push(room);
    await room.waitFor(toolkit);
  });
}

export function hostShops(urls: string[]): Promise<void> {
  return forEach(urls, async (url) => {
    const room = await connect(url);
    rooms.push(room);
    await room.host(shop);
  });
}

/** Each hosts an unlisted toolkit, as the tabs of an application's users do. */
export function hostTabs(): Promise<void> {
  return forEach(rooms, (room) => room.host(tab, { listed: false }));
}

async function call(room: Room, name: string, id: number): Promise<void> {
  checkQuote(order(id), await room.call(name, order(id)));
}

export function callEach(name: string): Promise<void> {
  return forEach(rooms, (room, id) => call(room, name, id));
}

export async function list(expected: number): Promise<void> {
  checkCount("participants", (await (rooms[0] as Room).participants()).length, expected);
}

export function leave(): Promise<void> {
  return forEach(rooms.splice(0), (room) => room.close());
}

const returns: Promise<void>[] = [];
const answers: Promise<boolean>[] = [];

/** Each opens a call that the host holds, and makes another the moment that it loses the server. */
export function brace(): void {
  for (const [id, room] of rooms.entries()) {
    const start = (name: string): unknown =>
      answers.push(
        call(room, name, id).then(
          () => true,
          () => false,
        ),
      );
    const becomes = (wanted: Room["status"]): Promise<void> =>
      new Promise((resolve) => room.on("status", (status) => status === wanted && resolve()));
    start("depot.held");
    becomes("reconnecting").then(() => start("depot.quote"));
    returns.push(becomes("connected"));
  }
}

export async function allBack(): Promise<void> {
  await Promise.all(returns);
}

/** How many calls got their right answer. Ask after `allBack`. */
export async function answered(): Promise<number> {
  return (await Promise.all(answers)).filter(Boolean).length;
}
