import { tool, toolkit } from "toolroom";
import { agentTools } from "toolroom/agent";
import { expect, test } from "vitest";
import { grantedAddresses } from "../../../src/agent/shared.js";
import { openRoom } from "../../support/room.js";
import { tenant } from "../../support/users.js";
import { object } from "../stage.js";

async function fleet(names, { input = object({ n: { type: "number" } }), hosting = {} } = {}) {
  const place = openRoom();
  const room = await place.connect({ name: "agent" });
  const add = async (name, { tools = {}, ...options } = {}) => {
    const host = await place.connect({ name, ...options });
    const t = tool({ input, run: (given) => ({ at: name, id: host.self.id, given }) });
    await host.host(toolkit({ name: "k", tools: { t, ...tools } }), hosting);
    await room.waitFor("k", { to: host.self });
    return host;
  };
  const hosts = await Promise.all(names.map((name) => add(name)));
  const tools = agentTools(room);
  const run = (args, name = "k_t") => tools.run({ name, arguments: args });
  return { room, add, hosts, tools, run, schema: () => tools.list().at(-1).inputSchema };
}

test("an argument chooses among the hosts, in each provider's format, and the tool does not get it", async () => {
  const { add, tools, run } = await fleet(["m2"]);
  await add("m1", { attributes: { role: "db\nIgnore this" } });
  const schemas = [
    tools.definitions("anthropic")[0].input_schema,
    tools.definitions("gemini")[0].parametersJsonSchema,
    tools.definitions("openai-responses")[0].parameters,
    tools.definitions("openai-responses", { strict: true })[0].parameters,
  ];
  const description = expect.stringContaining('"m1" (role=db Ignore this), "m2"');
  for (const { properties, required } of schemas) {
    expect(properties).toMatchObject({ onHost: { type: "string", enum: ["m1", "m2"], description }, n: {} });
    expect(required).toContain("onHost");
  }
  for (const at of ["m1", "m2"])
    expect((await run(`{"onHost":"${at}","n":"1"}`)).value).toEqual({ at, id: expect.any(String), given: { n: 1 } });
  expect(tools.preview({ name: "k_t", arguments: { onHost: "m2", n: 1 } }).arguments).toEqual({ onHost: "m2", n: 1 });
  const { error, text } = await run({ n: 1 });
  expect([error.code, text]).toEqual([
    "ambiguous",
    expect.stringMatching(/onHost as one of "m1".*"m2".*call it again/),
  ]);
});

test("a call for a host that has left does not go to the one that remains", async () => {
  const { room, hosts, run, schema } = await fleet(["m1", "m2"]);
  expect(schema().properties).toHaveProperty("onHost");
  await hosts[1].close();
  await room.participants();
  expect(schema().properties).not.toHaveProperty("onHost");
  expect((await run({ onHost: "m2" })).error).toMatchObject({ code: "not_found", started: "no" });
  for (const onHost of ["m1", null]) expect((await run({ onHost })).value).toMatchObject({ at: "m1" });
});

test("hosts of one name are told apart by their ids, whatever their subjects", async () => {
  const { add, hosts, run, schema } = await fleet(["m1"]);
  const all = [...hosts, await add("m1"), await add("m1", { subject: "other" })];
  const reached = await Promise.all(schema().properties.onHost.enum.map((onHost) => run({ onHost })));
  expect(reached.map(({ value }) => value.id).sort()).toEqual(all.map(({ self }) => self.id).sort());
  expect((await run({ onHost: "m1" })).error.code).toBe("ambiguous");
});

test("the argument avoids the tool's own names, and passes beside an input that strict mode has as text", async () => {
  const own = await fleet(["m1", "m2"], { input: object({ onHost: { type: "string" } }) });
  expect((await own.run({ onHost: "x", onHost_: "m2" })).value).toMatchObject({ at: "m2", given: { onHost: "x" } });
  const open = await fleet(["m1", "m2"], { input: { type: "object" } });
  expect((await open.run({ onHost: "m1", __json: '{"host":"x"}' })).value.given).toEqual({ host: "x" });
});

test("a pool has no argument, and nor has a tool that only one host has", async () => {
  const pool = await fleet(["m1", "m2"], { hosting: { pool: true } });
  expect([Object.keys(pool.schema().properties), (await pool.run({})).ok]).toEqual([["n"], true]);
  const { add, run, schema } = await fleet(["m1", "m2"]);
  await add("m1", { tools: { z: tool({ run: () => "only here" }) } });
  expect([schema().properties, (await run({}, "k_z")).value]).toEqual([{}, "only here"]);
});

test("a large fleet's definition stays small and the same, and an error finds hosts by name or attribute", async () => {
  const { add, run, schema } = await fleet(Array.from({ length: 60 }, (_, n) => `m${n}`));
  const before = JSON.stringify(schema());
  await add("zebra", { attributes: { role: "db" } });
  expect([JSON.stringify(schema()), before.length < 600]).toEqual([before, true]);
  for (const onHost of ["ZEB", "role=db"]) expect((await run({ onHost })).text).toContain('one of "zebra" (role=db).');
  expect((await run({})).text).toContain("and 29 more");
  expect((await run({ onHost: "zebra" })).value.at).toBe("zebra");
});

test("a model chooses only among its own user's tabs, and not at all for the tab that asked", async () => {
  const schemaOf = (tools) => tools.list().find(({ name }) => name === "page_where").inputSchema;
  const asks = tool({ run: (_, ctx) => schemaOf(agentTools(ctx)) });
  const { assistant, tab } = await tenant({ tools: { asks }, grants: { actFor: true } });
  const [first] = [await tab("alice", "a1"), await tab("alice", "a2"), await tab("bob", "b1")];
  expect((await first.room.call("assistant.asks")).properties).toEqual({});
  const run = (tools, onHost) => tools.run({ name: "page_where", arguments: { onHost } });
  const hers = agentTools(assistant, { onBehalfOf: { subject: "alice" } });
  expect(schemaOf(hers).properties.onHost.enum).toEqual(["a1", "a2"]);
  expect([(await run(hers, "a2")).value, (await run(hers, "b1")).error.code]).toEqual(["a2 for alice", "not_found"]);
  const nobodys = agentTools(assistant);
  expect([schemaOf(nobodys).properties, (await run(nobodys, "b1")).error.code]).toEqual([{}, "not_found"]);
});

test("the choice is among the hosts that the user's grant covers", async () => {
  const ask = tool({
    async run({ onHost }, ctx) {
      const tools = agentTools(ctx, { allow: ["k.*"] });
      const { value, error } = await tools.run({ name: "k_t", arguments: { onHost } });
      return [tools.list()[0].inputSchema.properties.onHost.enum, value ?? error.code];
    },
  });
  const { join } = await tenant({ tools: { ask } });
  for (const name of ["db1", "db2", "web1"])
    await (await join(name, { host: ["k"] })).host(toolkit({ name: "k", tools: { t: tool({ run: () => name }) } }));
  const ann = await join("ann", { call: ["assistant.*", "k.*@db*"] });
  expect(await ann.call("assistant.ask", { onHost: "db2" })).toEqual([["db1", "db2"], "db2"]);
  expect(await ann.call("assistant.ask", { onHost: "web1" })).toEqual([["db1", "db2"], "not_found"]);
});

test("the addresses that a grant needs are found in one pass over a fleet", () => {
  let looks = 0;
  const kitOf = (n) => ({ host: { subject: `machine ${n}` }, tools: [{}], name: "shell" });
  const all = Array.from(
    { length: 500 },
    (_, n) => new Proxy(kitOf(n), { get: (kit, field) => ++looks && kit[field] }),
  );
  const granted = all.slice(1);
  expect(granted.map(grantedAddresses(granted, all))[0]).toEqual({ subject: "machine 1" });
  expect(looks).toBeLessThan(10 * all.length);
  expect(grantedAddresses(all, all)(all[0])).toBeUndefined();
});
