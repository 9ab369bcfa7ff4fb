// A real server and real participants for a raw peer to meet. Everything is closed when the test ends.
import { once } from "node:events";
import { connect, stream, tool, toolkit } from "toolroom";
import { createServer } from "toolroom/server";
import { expect, onTestFinished } from "vitest";
import { INPUT_ENDS, joinRaw, jsonRecord, RawPeer, readRecord, registration } from "../support/raw-peer.js";

export const STREAM = { types: ["json", "text", "binary", "file"], stream: true };
export const RAW_KIT = registration("raw", { one: {}, many: { input: STREAM, output: STREAM } });

/** A toolkit that tells what it has done. */
function probe() {
  const seen = { runs: [], aborted: [], produced: 0 };
  const kit = toolkit({
    name: "kit",
    tools: {
      add: tool({ run: ({ a, b }) => a + b }),
      note: tool({ run: ({ id }) => seen.runs.push(id) }),
      who: tool({ run: (_, ctx) => ({ caller: ctx.caller.id, behalf: ctx.onBehalfOf?.id, meta: ctx.meta }) }),
      hang: tool({
        async run({ id }, ctx) {
          seen.runs.push(id);
          ctx.progress({ done: 1 });
          await once(ctx.signal, "abort");
          seen.aborted.push(id);
        },
      }),
      echo: tool({ input: stream(), output: stream(), run: (items) => items }),
      endless: tool({
        output: stream("binary"),
        async *run({ size = 10_000 }) {
          for (;;) {
            seen.produced += size;
            yield new Uint8Array(size);
          }
        },
      }),
    },
  });
  return { kit, seen };
}

export async function stage({ server: serverOptions = {}, host: hostOptions = {}, token = undefined } = {}) {
  const faults = [];
  const server = await createServer({
    port: 0,
    logger: { ...console, error: (message) => faults.push(message) },
    ...serverOptions,
  });
  const url = server.roomUrl("wire");
  const [rooms, peers] = [[], []];
  onTestFinished(async () => {
    await Promise.all(peers.map((peer) => peer.cut()));
    await Promise.all(rooms.map((room) => room.close({ drain: 0 })));
    await server.close();
    expect(faults).toEqual([]);
  });
  const keep = (list) => (item) => list[list.push(item) - 1];
  const drops = [];
  const join = async (options = {}) => {
    const room = keep(rooms)(await connect(url, { token, logger: { warn() {}, error() {} }, ...options }));
    room.on("status", (status) => status === "reconnecting" && drops.push(room.self.name));
    return room;
  };
  const { kit, seen } = probe();
  const host = await join({ name: "host", ...hostOptions });
  await host.host(kit);
  const bystander = await join({ name: "bystander" });
  const raw = (hello?) => joinRaw(url, hello).then(keep(peers));

  /** A raw peer that knows the host's slot. `roundTrip` is a barrier: the host has seen all that was sent before. */
  const caller = async (hello?, lastNumber = 1000) => {
    const peer = await raw(hello);
    const { slot } = await peer.find("kit");
    const open = (number, name, input, fields = {}) => {
      const flags = INPUT_ENDS | (fields.flags ?? 0);
      peer.send({ type: "open", slot, number, name: `kit.${name}`, data: jsonRecord(input), ...fields, flags });
    };
    const answer = async (number) => {
      const { envelope, data } = await peer.next("close", { number });
      return envelope ?? JSON.parse(readRecord(data).data);
    };
    const roundTrip = async () => {
      open(++lastNumber, "add", { a: 1, b: 2 });
      expect(await answer(lastNumber)).toBe(3);
    };
    const again = (epoch = peer.greeting.epoch + 1) => caller({ ...peer.greeting, epoch }, lastNumber);
    return Object.assign(peer, { slot, open, answer, roundTrip, again });
  };

  /** A bystander's call works, and no real participant has lost its connection. */
  const unharmed = async () => {
    expect(await bystander.call("kit.add", { a: 2, b: 3 })).toBe(5);
    expect(drops).toEqual([]);
  };
  const dial = (protocol?) => RawPeer.dial(url, protocol).then(keep(peers));
  return { server, url, host, bystander, seen, join, dial, raw, caller, unharmed };
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Resolves with the refusal's envelope, once the socket has closed too. */
export async function refusalOf(peer) {
  const { envelope } = await peer.next("refuse");
  await peer.closed;
  return envelope;
}
