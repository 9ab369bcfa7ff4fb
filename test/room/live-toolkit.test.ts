import { liveToolkit, ToolError, tool, toolkit } from "toolroom";
import { expect, test } from "vitest";
import { failure, openRoom } from "../support/room.js";

const saying = (word, name = "k") =>
  toolkit({ name, tools: { say: tool({ run: () => word }), erase: tool({ run: () => "erased" }) } });

test("a copy of a live toolkit is hosted with its own name, tools and middleware", async () => {
  const room = await openRoom().connect();
  const live = liveToolkit(saying("1"));
  const refuse = () => Promise.reject(new ToolError("denied", "Staff only."));
  await room.host(toolkit({ ...live, tools: { say: tool({ run: () => "1" }) }, middleware: [refuse] }));
  await failure(room.call("k.say"), "denied");
  await failure(room.call("k.erase"), "not_found");
  await room.host(toolkit({ ...live, name: "copy" } as never));
  expect(await room.call("copy.say")).toBe("1");
});

test("a live toolkit is still followed after an update that was refused", async () => {
  const room = await openRoom().connect();
  const live = liveToolkit(saying("1"));
  const hosted = await room.host(live);
  const refused = hosted.update(saying("x", "other"));
  live.update(saying("2"));
  await expect(refused).rejects.toThrow("keeps the name k");
  await expect.poll(() => room.call("k.say")).toBe("2");
});

test("the last update stands, though an earlier one was live and has changed since", async () => {
  const room = await openRoom().connect();
  const live = liveToolkit(saying("1"));
  const hosted = await room.host(saying("0"));
  const updates = [hosted.update(live), hosted.update(saying("last"))];
  live.update(saying("2"));
  await Promise.all(updates);
  // Its answer comes after that of any version that was sent late.
  await room.host(saying("later", "other"));
  expect(await room.call("k.say")).toBe("last");
});
