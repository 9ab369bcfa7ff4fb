import { connect, tool, toolkit } from "toolroom";
import { describe, expect, test, vi } from "vitest";
import { add, collect, failure, held, nextEvent, openRoom, pair } from "../support/room.js";

const math = toolkit({ name: "math", tools: { add } });
const names = (participants) => participants.map(({ name }) => name).sort();

describe("participants", () => {
  test("a tool sees who its caller is, and the room sees all but the claims", async () => {
    const caller = { subject: "u1", claims: { staff: true }, attributes: { tab: 1 } };
    const { room, host } = await pair({ who: tool({ run: (_, ctx) => ctx.caller }) }, { caller });
    expect(room.self).toEqual({ id: expect.any(String), name: "caller", ...caller });
    expect(await room.call("k.who")).toEqual(room.self);
    expect(await host.participants()).toEqual(expect.arrayContaining([host.self, { ...room.self, claims: {} }]));
  });

  test("a subject defaults to the name, and is unique without one", async () => {
    const place = openRoom();
    const [named, one, two] = [await place.connect({ name: "ana" }), await place.connect(), await place.connect()];
    expect([named.self.subject, one.self.name]).toEqual(["ana", undefined]);
    expect(one.self.subject).not.toBe(two.self.subject);
  });

  test("the event tells of joining and leaving", async () => {
    const place = openRoom();
    const room = await place.connect({ name: "ana" });
    const joined = nextEvent(room, "participants", (all) => all.length === 2);
    const other = await place.connect({ name: "bo" });
    expect(names(await joined)).toEqual(["ana", "bo"]);
    const left = nextEvent(room, "participants");
    await other.close();
    expect(names(await left)).toEqual(["ana"]);
  });

  test("setAttributes replaces them for self, hosts and catalogs, and lasts through a restart", async () => {
    const tools = { mine: tool({ run: (_, ctx) => ctx.caller.attributes }) };
    const { place, room, host } = await pair(tools, { caller: { attributes: { old: 1 } } });
    expect(await room.call("k.mine")).toEqual({ old: 1 });
    await room.setAttributes({ tab: 2 });
    expect([room.self.attributes, await room.call("k.mine")]).toEqual([{ tab: 2 }, { tab: 2 }]);
    const changed = nextEvent(room, "toolkits");
    await host.setAttributes({ busy: true });
    expect((await changed)[0].host.attributes).toEqual({ busy: true });
    place.restart();
    expect(await room.call("k.mine")).toEqual({ tab: 2 });
  });

  test.each([null, [1], { n: 1n }, { long: "x".repeat(9000) }])("bad attributes are refused %#", async (attributes) => {
    const room = await openRoom().connect({ attributes: { a: 1 } });
    await expect(room.setAttributes(attributes)).rejects.toThrow(/attributes/);
    expect(room.self.attributes).toEqual({ a: 1 });
  });
});

describe("waitFor", () => {
  test("resolves when a toolkit or a tool appears, or at once if it is there", async () => {
    const { room, host, hosted } = await pair({ add });
    expect((await room.waitFor("k")).host.name).toBe("host");
    const waits = [room.waitFor("math"), room.waitFor("k.later")];
    await host.host(math);
    await hosted.update(toolkit({ name: "k", tools: { later: add } }));
    expect((await Promise.all(waits)).map(({ tools }) => tools[0].name)).toEqual(["add", "later"]);
  });

  test("finds an unlisted toolkit only with to, also of someone who has not joined yet", async () => {
    const place = openRoom();
    const room = await place.connect();
    const found = room.waitFor("math", { to: { name: "late" } });
    await (await place.connect({ name: "late" })).host(math, { listed: false });
    expect((await found).name).toBe("math");
    expect((await failure(room.waitFor("math", { timeout: 10 }), "timeout")).message).toMatch(/math.*10 ms/);
  });

  test("ends with an abort or with the room", async () => {
    const room = await openRoom().connect();
    await failure(room.waitFor("math", { signal: AbortSignal.abort() }), "cancelled");
    await Promise.all([failure(room.waitFor("math", { timeout: 60_000 }), "cancelled"), room.close()]);
  });

  test.each([math, undefined, "math/add"])("refuses what no toolkit could be named %#", async (name) => {
    const room = await openRoom().connect();
    await expect(room.waitFor(name, { timeout: 500 })).rejects.toThrow(/waitFor takes the name/);
  });
});

describe("events", () => {
  test("status follows the connection", async () => {
    const place = openRoom();
    const [room, seen] = [await place.connect(), []];
    room.on("status", (status) => seen.push([status, room.status]));
    place.cut();
    await nextEvent(room, "status", (status) => status === "connected");
    await room.close();
    expect(seen).toEqual(["reconnecting", "connected", "closed"].map((status) => [status, status]));
  });

  test.each([
    ["throws", () => JSON.parse("{")],
    ["rejects", async () => JSON.parse("{")],
  ])("a listener that %s is logged and stops no other; off removes one", async (_, broken) => {
    const { room, host, logs } = await pair({});
    const removed = vi.fn();
    room.on("toolkits", removed);
    room.off("toolkits", removed);
    const off = room.on("toolkits", broken);
    await Promise.all([nextEvent(room, "toolkits", (kits) => kits.length === 2), host.host(math)]);
    off();
    await expect.poll(() => logs[0]).toMatch(/toolkits listener threw/);
    expect(removed).not.toHaveBeenCalled();
  });

  test("an unknown event is refused", async () => {
    const room = await openRoom().connect();
    expect(() => room.on("close", () => {})).toThrow(/status.*toolkits.*participants/);
  });

  test("observe tells of calls without their contents, and needs the grant", async () => {
    const { place, room, host } = await pair({ echo: tool({ run: (value) => value }) });
    const events = collect(host.observe());
    await host.participants();
    await room.call("k.echo", { word: "private" });
    await host.participants();
    await host.close();
    const text = JSON.stringify(await events);
    expect([text.includes("echo"), text.includes("private")]).toEqual([true, false]);
    await failure((await place.connect({ grants: {} })).observe(), "denied");
  });
});

describe("close", () => {
  test("cancels the participant's own calls, and is final", async () => {
    const slow = held();
    const { room } = await pair({ t: slow.tool });
    const call = failure(room.call("k.t"), "cancelled");
    await slow.started;
    await Promise.all([room[Symbol.asyncDispose](), room.close(), call, slow.ended]);
    expect([room.status, (await room.closed).code, room.toolkits()]).toEqual(["closed", "cancelled", []]);
    await failure(room.call("k.t"), "unavailable");
    await failure(room.stream("k.t"), "unavailable");
    await failure(room.host(math), "unavailable");
    await failure(room.participants(), "cancelled");
    await room.setAttributes({});
    expect(await collect(room.observe())).toEqual([]);
  });

  test("works while reconnecting, and in the tick of a host()", async () => {
    const place = openRoom();
    const room = await place.connect();
    place.isolate(room);
    await nextEvent(room, "status");
    const call = failure(room.call("math.add"), "unavailable");
    await Promise.all([room.host(math), room.close(), call]);
    expect(room.status).toBe("closed");
  });

  test("can be an event's listener", async () => {
    const room = await openRoom().connect();
    await room.close("SIGINT");
    expect(room.status).toBe("closed");
  });
});

test("a room's methods work when they are destructured", async () => {
  const { host, call, waitFor, toolkits, toolkit, participants, on, close } = await openRoom().connect();
  on("status", () => {})();
  const { stop } = await host(math);
  await waitFor("math");
  expect([await call("math.add", { a: 1, b: 2 }), await toolkit(math).add({ a: 1, b: 2 })]).toEqual([3, 3]);
  expect([toolkits().length, (await participants()).length]).toEqual([1, 1]);
  await stop();
  await close();
});

describe("connect", () => {
  test("its signal gives up joining, and means nothing afterwards", async () => {
    const [place, controller] = [openRoom(), new AbortController()];
    await failure(place.connect({ signal: AbortSignal.abort() }), "cancelled");
    const room = await place.connect({ signal: controller.signal });
    controller.abort();
    expect(await room.participants()).toHaveLength(1);
  });

  test.each([
    [{ name: 7 }, /name must be a string/],
    [{ resumeWindow: "30s" }, /resumeWindow must be a number/],
    [{ attributes: "a" }, /attributes/],
    [{ middleware: (_, next) => next() }, /middleware must be a list of functions/],
    [{ logger: console.log }, /logger/],
    [{ signal: new AbortController() }, /signal must be an AbortSignal/],
  ])("refuses %o", async (options, message) => {
    await expect(openRoom().connect(options)).rejects.toThrow(message);
  });

  test.each([undefined, "demo", "ws://127.0.0.1:1"])("%j is no room's address", async (url) => {
    expect((await failure(connect(url), "not_found")).message).toContain("/rooms/demo");
  });
});
