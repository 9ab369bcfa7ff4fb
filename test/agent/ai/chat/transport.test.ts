import { stream, ToolError, tool, toolkit } from "toolroom";
import { roomChatTransport } from "toolroom/ai";
import { expect, test, vi } from "vitest";
import { messageFrom } from "../../../../src/agent/ai/chat/message-chunks.js";
import { bundled } from "../../../support/page.js";
import { aborted, failure, latch, openRoom } from "../../../support/room.js";
import { inState } from "../../../support/runs.js";
import { until } from "../../../support/server.js";
import { chatIn, textOf } from "./stage.js";

/** An assistant that repeats the question, and ends its answer when `go` opens. */
async function desk(run?) {
  const place = openRoom();
  const [go, requests] = [latch(), []];
  async function* echo(request, ctx) {
    requests.push(request);
    yield `${textOf(request.messages.at(-1))}?`;
    await Promise.race([go, aborted(ctx.signal)]);
    yield ` Answer ${requests.length}.`;
  }
  const chat = tool({ output: stream(), run: run ?? echo });
  await (await place.connect({ name: "agent" })).host(toolkit({ name: "assistant", tools: { chat } }));
  const tab = (subject = "alice") => place.connect({ name: "tab", subject });
  const latestRun = async (room) => room.run((await room.runs()).runs[0].id);
  return { place, go, requests, tab, latestRun };
}

const BEGUN = ["user: Why", "assistant: Why?"];
const WHOLE = ["user: Why", "assistant: Why? Answer 1."];

test("a message starts a run with what the SDK would post, and regenerating starts another", async () => {
  const { go, requests, tab } = await desk();
  const chat = chatIn(await tab());
  go.open();
  await chat.sendMessage({ text: "Why" }, { body: { tone: "dry" } });
  expect([chat.lines(), chat.status]).toEqual([WHOLE, "ready"]);
  expect(chat.messages[1].parts).toMatchObject([{ type: "text", state: "done" }]);
  expect(requests).toMatchObject([
    { id: "help", tone: "dry", trigger: "submit-message", messages: [{ role: "user" }] },
  ]);
  await chat.regenerate();
  expect([chat.lines(), requests[1].trigger]).toEqual([
    ["user: Why", "assistant: Why? Answer 2."],
    "regenerate-message",
  ]);
  expect(await chat.transport.reconnectToStream({ chatId: "help" })).toBeNull();
});

test("after a reload, resuming replaces what the page had kept of the answer, also if that has ended meanwhile", async () => {
  const { go, tab, requests } = await desk();
  const first = await tab();
  const before = chatIn(first);
  void before.sendMessage({ text: "Why" });
  await before.shows(BEGUN, "streaming");
  await first.close();
  await until(() => expect(before.error).toMatchObject({ code: "cancelled" }));

  const during = chatIn(await tab(), { messages: before.messages });
  const resumed = during.resumeStream();
  await during.shows(BEGUN, "streaming");
  go.open();
  await resumed;
  const after = chatIn(await tab(), { messages: before.messages });
  await after.resumeStream();
  expect([during.lines(), after.lines(), requests.length]).toEqual([WHOLE, WHOLE, 1]);

  for (const other of [chatIn(await tab("bob")), chatIn(await tab(), { id: "hel" }), chatIn(undefined)]) {
    await other.resumeStream();
    expect([other.lines(), other.status]).toEqual([[], "ready"]);
  }
});

test("tabs that follow a chat show the whole conversation, whichever of them sends, and no other chat's", async () => {
  const { go, tab } = await desk();
  const [one, two] = [chatIn(await tab(), { follows: true }), chatIn(await tab(), { follows: true })];
  const others = [chatIn(await tab("bob"), { follows: true }), chatIn(await tab(), { id: "other", follows: true })];
  void one.sendMessage({ text: "Why" });
  await two.shows(BEGUN, "streaming");
  go.open();
  await Promise.all([one.shows(WHOLE, "ready"), two.shows(WHOLE, "ready")]);
  await two.sendMessage({ text: "How" });
  const both = [...WHOLE, "user: How", "assistant: How? Answer 2."];
  await Promise.all([one.shows(both, "ready"), chatIn(await tab(), { follows: true }).shows(both, "ready")]);
  await one.regenerate();
  await two.shows([...WHOLE, "user: How", "assistant: How? Answer 3."], "ready");
  expect(two.messages).toEqual(one.messages);
  expect(others.map((chat) => chat.lines())).toEqual([[], []]);
});

test.each([
  ["has ended", WHOLE, "done"],
  ["is still being written", BEGUN, "cancelled"],
])("a message sent as the page loads goes after the conversation, whose last answer %s", async (_, earlier, state) => {
  const { go, tab, requests, latestRun } = await desk();
  const room = await tab();
  const first = chatIn(room, { follows: true });
  if (state === "done") go.open();
  void first.sendMessage({ text: "Why" });
  await first.shows(earlier, state === "done" ? "ready" : "streaming");
  const run = await latestRun(room);

  const loaded = chatIn(await tab(), { follows: true });
  void loaded.sendMessage({ text: "How" });
  await until(() => expect(requests[1].messages.map(textOf)).toEqual(["Why", textOf(first.messages[1]), "How"]));
  go.open();
  for (const chat of [loaded, first]) await chat.shows([...earlier, "user: How", "assistant: How? Answer 2."], "ready");
  await inState(run, state);
});

test("a new message stops the answer that it overtakes, and no other chat's", async () => {
  const { go, tab } = await desk();
  const room = await tab();
  const [one, two] = [chatIn(room, { follows: true }), chatIn(await tab(), { follows: true })];
  const other = chatIn(room, { id: "other", follows: true });
  for (const chat of [one, other]) void chat.sendMessage({ text: "Why" });
  for (const chat of [two, other]) await chat.shows(BEGUN, "streaming");
  void two.sendMessage({ text: "How" });
  await until(async () => expect((await room.runs({ state: "cancelled" })).runs).toHaveLength(1));
  await one.shows([...BEGUN, "user: How", "assistant: How?"], "streaming");
  await two.shows([...BEGUN, "user: How", "assistant: How?"], "streaming");
  go.open();
  for (const chat of [one, two]) await chat.shows([...BEGUN, "user: How", "assistant: How? Answer 3."], "ready");
  await other.shows(["user: Why", "assistant: Why? Answer 3."], "ready");
});

test("an overtaken answer that is slow to end does not make the chat ready during the next", async () => {
  const { tab, latestRun } = await desk();
  const room = await tab();
  const [asked, answered] = [latch(), latch()];
  const start = room.start.bind(room);
  vi.spyOn(room, "start").mockImplementationOnce(async (...args) => {
    const run = await start(...args);
    const status = run.status.bind(run);
    run.status = async () => {
      asked.open();
      await answered;
      return status();
    };
    return run;
  });
  const chat = chatIn(room, { follows: true });
  const first = chat.sendMessage({ text: "Why" });
  await chat.shows(BEGUN, "streaming");
  await (await latestRun(room)).cancel();
  await asked;
  void chat.sendMessage({ text: "How" });
  await chat.shows([...BEGUN, "user: How", "assistant: How?"], "streaming");
  answered.open();
  await first;
  expect(chat.status).toBe("streaming");
});

test("a chat is found behind a whole page of other chats' runs", async () => {
  const { go, tab } = await desk();
  const room = await tab();
  go.open();
  await chatIn(room).sendMessage({ text: "Why" });
  const messages = [{ id: "1", role: "user", parts: [] }];
  await Promise.all(Array.from({ length: 101 }, () => room.start("assistant.chat", { messages })));
  await chatIn(await tab(), { follows: true }).shows(WHOLE, "ready");
});

test.each([0, 1])("Stop in tab %i cancels the run, and the answer ends without an error in both", async (which) => {
  const { tab, latestRun } = await desk();
  const rooms = [await tab(), await tab()];
  const chats = rooms.map((room) => chatIn(room, { follows: true }));
  void chats[0].sendMessage({ text: "Why" });
  for (const chat of chats) await chat.shows(BEGUN, "streaming");
  await chats[which].stop();
  for (const chat of chats) await chat.shows(BEGUN, "ready");
  await inState(await latestRun(rooms[0]), "cancelled");
});

test("Stop also cancels a run that is still being started", async () => {
  const { place, tab, latestRun } = await desk();
  const room = await tab();
  const transport = roomChatTransport(room, "assistant.chat");
  const stop = new AbortController();
  const messages = [{ id: "1", role: "user", parts: [] }];
  await room.runs();
  const mend = place.isolate(room);
  const sending = transport.sendMessages({ chatId: "help", messages, abortSignal: stop.signal });
  await until(() => expect(room.status).toBe("reconnecting"));
  stop.abort();
  await failure(sending, "cancelled");
  mend();
  await until(async () => expect((await (await latestRun(room)).status()).state).toBe("cancelled"));
});

test("the SDK's aborts for an unmount, a second resume and a trial mount leave the run alone", async () => {
  const { go, tab } = await desk();
  const room = await tab();
  const unmounted = chatIn(room, { follows: true });
  void unmounted.sendMessage({ text: "Why" });
  await unmounted.shows(BEGUN, "streaming");
  void unmounted.stop();
  unmounted.unfollow();

  const chat = chatIn(room, { messages: unmounted.messages.slice(0, 1) });
  void chat.resumeStream();
  await chat.stop();
  void chat.resumeStream();
  await chat.shows(BEGUN, "streaming");
  const again = chat.resumeStream();
  await room.runs();
  go.open();
  await again;
  expect([chat.lines(), chat.status]).toEqual([WHOLE, "ready"]);
});

test("a run's error is the chat's, after all that came before it", async () => {
  const { tab } = await desk(async function* ({ messages }) {
    yield* ["One ", "two"];
    if (textOf(messages[0]) === "odd") yield 3;
    throw new ToolError("quota", "Out of credit.");
  });
  const room = await tab();
  for (const [text, code] of [
    ["Why", "quota"],
    ["odd", "invalid_output"],
  ]) {
    const chat = chatIn(room, { id: text });
    await chat.sendMessage({ text });
    expect([chat.lines()[1], chat.status, chat.error.code]).toEqual(["assistant: One two", "error", code]);
  }
});

test("a message that cannot be sent says why, and with wait it is kept for an agent to come", async () => {
  const place = openRoom();
  const room = await place.connect({ name: "alice" });
  for (const [chat, code] of [
    [chatIn(undefined), "unavailable"],
    [chatIn(room), "not_found"],
  ]) {
    await chat.sendMessage({ text: "Why" });
    expect(chat.error.code).toBe(code);
  }
  void chatIn(room, { options: { wait: true } }).sendMessage({ text: "Why" });
  await chatIn(await place.connect({ name: "alice" }), { follows: true }).shows(["user: Why"], "submitted");
  expect(() => roomChatTransport(Promise.resolve(room), "assistant.chat")).toThrow(/awaited/);
  expect(() => roomChatTransport(room, "assistant")).toThrow(/name of a tool/);
  expect(() => roomChatTransport(room, "assistant.chat", { key: "k" })).toThrow(/key/);
});

test("an answer that adds to a message after the page's own tool has the same parts in every tab", async () => {
  const { tab } = await desk(async function* ({ messages }) {
    yield { type: "start", messageId: `made-up-${messages.length}` };
    yield { type: "start-step" };
    if (messages.length > 1) return yield "It is noon.";
    yield "Asking.";
    yield { type: "data-note", data: 1 };
    yield { type: "tool-input-available", toolCallId: "c", toolName: "clock", input: {} };
  });
  const chat = chatIn(await tab());
  await chat.sendMessage({ text: "When" });
  await chat.addToolOutput({ tool: "clock", toolCallId: "c", output: "12:00" });
  await chat.sendMessage();
  const other = chatIn(await tab(), { follows: true });
  await other.shows(["user: When", "assistant: Asking.It is noon."], "ready");
  expect(other.messages).toEqual(chat.messages);
  expect(chat.messages[1].id).toBe("made-up-1");
});

test("a page that takes the transport gets nothing of the agent's side, and of the AI SDK only its builder of messages", async () => {
  const page = 'export { connect } from "toolroom"; export { createUIMessageStream } from "ai";';
  const codeOf = async (source) =>
    [...(await bundled(source)).values()].map((script) => Buffer.from(script).toString()).join("");
  const without = await codeOf(page);
  const code = await codeOf(`${page} export { roomChatTransport } from "toolroom/ai";`);
  expect(code).toContain("could not be followed");
  expect(code).not.toMatch(/searchTools|doStream/);
  expect(code.length - without.length).toBeLessThan(10_000);
});

test("a message is built from its chunks without a copy for each", async () => {
  const copies = vi.spyOn(globalThis, "structuredClone");
  const deltas = Array.from({ length: 100 }, () => ({ type: "text-delta", id: "a", delta: "x" }));
  const message = await messageFrom([{ type: "start", messageId: "m" }, { type: "text-start", id: "a" }, ...deltas]);
  expect([message.id, textOf(message), copies.mock.calls.length]).toEqual(["m", "x".repeat(100), 1]);
  copies.mockRestore();
});
