// Runs as a page or as a worker, and is driven through the tools that it hosts.
import { collectFile, connect, isToolError, stream, streamFile, tool, toolkit } from "toolroom";

const query = new URLSearchParams(location.search);
const events = [];
const runs = [];
const note = (target, type, describe = () => type) => target?.addEventListener(type, (e) => events.push(describe(e)));
note(globalThis, "securitypolicyviolation");
note(globalThis, "pageshow", ({ persisted }) => (persisted ? "restored" : "loaded"));
note(globalThis.document, "freeze");

const room = await connect(query.get("room"), {
  name: "page",
  resumeWindow: Number(query.get("resumeWindow") ?? 30_000),
  logger: { warn: (line) => events.push(line), error: (line) => events.push(line) },
});
room.on("status", (status) => events.push(status));
globalThis.room = room;

const tools = {
  report: tool({ run: () => ({ events, runs, hidden: globalThis.document?.hidden }) }),
  add: tool({
    input: { type: "object", properties: { a: { type: "number" }, b: { type: "number" } }, required: ["a", "b"] },
    run: ({ a, b }) => a + b,
  }),
  mirror: tool({ input: stream(), output: stream(), run: (items) => items }),
  /** Sends each content on to Node and back, so that the page is the caller too. */
  relay: tool({ input: stream(), output: stream(), run: (items) => room.stream("work.mirror", items) }),
  /** Makes a call of its own, which stays open until Node finishes it. */
  job: tool({
    input: {},
    run(input) {
      runs.push(input);
      return room.call("work.job", input).catch((error) => {
        events.push(isToolError(error) && error.code);
        throw error;
      });
    },
  }),
  /** What only a page has: a File to stream, a Blob and an ArrayBuffer to send, and a ReadableStream to answer with. */
  natives: tool({
    output: stream(),
    async run() {
      const picked = new File([new Uint8Array(700_000).fill(7)], "résumé 报告🙂.bin", { type: "image/png" });
      const back = await collectFile(room.stream("work.mirror", streamFile(picked)));
      const items = [back, new Blob(["a"], { type: "text/plain" }), Uint8Array.of(1, 2).buffer];
      return new ReadableStream({ pull: (out) => (items.length > 0 ? out.enqueue(items.shift()) : out.close()) });
    },
  }),
  /** Resolves when that many short timers have been held up, as only a throttled page's are. */
  throttled: tool({
    async run({ timers }) {
      while (timers > 0) {
        const set = Date.now();
        await new Promise((resolve) => setTimeout(resolve, 50));
        if (Date.now() - set >= 500) timers--;
        // A message in between, or these timers would form a chain and wait for a minute.
        await room.participants();
      }
    },
  }),
};
await room.host(toolkit({ name: "page", tools }));
