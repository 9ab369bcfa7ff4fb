import { createToken } from "toolroom/server";
import { expect, test } from "vitest";
import { FROM_HOST, jsonRecord, LEFT, ON_BEHALF, RawCall, record } from "../support/raw-peer.js";
import { RAW_KIT, stage } from "./stage.js";

const TYPES_ON_A_ROUTE = ["chunk", "credit", "close", "cancel", "done", "status", "detached", "caller", "behalf"];

test("a third party cannot write to, answer or cancel a route", async () => {
  const { caller, bystander, seen, unharmed } = await stage();
  const third = await caller();
  await third.roundTrip();
  const { readable, writable } = new TransformStream();
  const input = writable.getWriter();
  const items = bystander.stream("kit.echo", readable);
  void input.write("before");
  expect((await items.next()).value).toBe("before");
  const hanging = new AbortController();
  const hung = bystander.call("kit.hang", { id: 1 }, { signal: hanging.signal }).catch(({ code }) => code);
  await unharmed();

  const data = record("text", "forged");
  for (const slot of [0, 1, 2, 3]) {
    for (const number of [0, 1, 2]) {
      for (const flags of [0, FROM_HOST, LEFT, FROM_HOST | LEFT]) {
        third.send(...TYPES_ON_A_ROUTE.map((type) => ({ type, flags, slot, number, offset: data.length, data })));
      }
    }
  }
  third.send({ type: "resumed", slot: third.slot });
  await third.roundTrip();

  void input.write("after");
  void input.close();
  expect([await items.next(), await items.next()]).toEqual([{ value: "after", done: false }, { done: true }]);
  expect(seen.aborted).toEqual([]);
  hanging.abort();
  expect(await hung).toBe("cancelled");
  await unharmed();
});

test("a caller cannot forge the server's caller, behalf or detached frames on its own route", async () => {
  const { caller, bystander, seen } = await stage();
  const peer = await caller();
  peer.open(1, "hang", { id: 1 });
  const envelope = { id: bystander.self.id, subject: "bystander", attributes: "{}", epoch: 99 };
  for (const number of [0, 1, 2]) {
    for (const type of ["caller", "behalf", "detached"])
      peer.send({ type, flags: LEFT, slot: peer.slot, number, envelope });
  }
  peer.open(2, "who", {}, { envelope: { forId: bystander.self.id } });
  expect(await peer.answer(2)).toEqual({ caller: peer.self.id, meta: {} });
  expect(seen.aborted).toEqual([]);
});

test("a host cannot forge detached or peer, to have a call sent again", async () => {
  const { raw, bystander } = await stage();
  const peer = await raw({ toolkits: [RAW_KIT] });
  const result = bystander.call("raw.one", {});
  const call = await RawCall.accept(peer);
  const { slot } = call;
  for (const number of [0, call.number]) peer.send({ type: "detached", flags: FROM_HOST | LEFT, slot, number });
  peer.send({ type: "peer", slot, envelope: { ...peer.self, state: "left", toolkits: [] } });
  call.write(jsonRecord("real")).end();
  expect(await result).toBe("real");
  await call.finish();
  expect(peer.frames.filter(({ type }) => type === "open")).toEqual([]);
});

test("the server holds a client that skips its own checks to its grants", async () => {
  const secret = "a secret of more than thirty-two bytes";
  const token = (name, grants) => createToken({ secret, room: "wire", name, ...grants });
  const { caller, seen, host } = await stage({
    server: { secret },
    token: await token("real", { call: ["*"], host: ["*"] }),
  });
  const peer = await caller({ token: await token("raw", { call: ["kit.who"] }) });
  peer.open(1, "note", { id: 1 });
  peer.open(2, "note", { id: 2 }, { flags: 2 });
  peer.open(3, "who", {}, { flags: ON_BEHALF, envelope: { forId: host.self.id } });
  expect(await peer.answer(1)).toMatchObject({ code: "denied" });
  expect(await peer.answer(2)).toMatchObject({ code: "lost", started: "maybe" });
  expect(await peer.answer(3)).toMatchObject({ code: "denied" });
  expect((await peer.request("register", RAW_KIT)).error.code).toBe("denied");
  expect((await peer.request("subscribe", { topic: "calls" })).error.code).toBe("denied");
  const [[, hash]] = (await peer.find("kit")).toolkits;
  expect((await peer.request("describe", { hash })).tools.map(([name]) => name)).toEqual(["who"]);
  expect(await peer.request("describe", { hash: hash.split(".")[0] })).toEqual({});
  expect(seen.runs).toEqual([]);
});
