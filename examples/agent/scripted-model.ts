// Stands in for a language model. Like one, it knows only what is in its prompt.
import { type LanguageModel, simulateReadableStream } from "ai";

type Model = Extract<LanguageModel, { specificationVersion: "v3" }>;
type Step = [words: string, toolName?: string, input?: object];

/** `results` are the texts that the tools have given so far. */
function nextStep(results: string[]): Step {
  const [selection = "", edit = "", report = "", attached = ""] = results;
  if (results.length === 0) return ["I will read your selection.", "page_selection", {}];
  if (results.length === 1) {
    const old: string = selection.startsWith("{") ? JSON.parse(selection).text : "";
    if (!old) return ["Select some text first."];
    return ["I will put it in capitals, if you agree.", "page_replace", { old, new: old.toUpperCase() }];
  }
  if (results.length === 2) {
    const words = edit.startsWith("Error") ? "I left the text as it was." : "The text is changed.";
    return [`${words} Now for the report.`, "reports_sales", {}];
  }
  const handle = /file:\w+/.exec(report)?.[0];
  if (!handle) return [`I could not get the report. ${report}`];
  if (results.length === 3) return [`All that I see of it is the handle ${handle}.`, "page_attach", { input: handle }];
  return [attached.startsWith("Error") ? `I could not attach it. ${attached}` : "The report is attached."];
}

export const scriptedModel: Model = {
  specificationVersion: "v3",
  provider: "example",
  modelId: "scripted",
  supportedUrls: {},
  doGenerate: () => Promise.reject(new Error("The scripted model only streams.")),
  async doStream({ prompt }) {
    const results = prompt
      .flatMap((message) => (message.role === "tool" ? message.content : []))
      .flatMap((part) => (part.type === "tool-result" && "value" in part.output ? String(part.output.value) : []));
    const [words, toolName, input] = nextStep(results);
    const id = `step-${results.length}`;
    const call = toolName && ({ type: "tool-call", toolCallId: id, toolName, input: JSON.stringify(input) } as const);
    const usage = {
      inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 0, text: 0, reasoning: 0 },
    };
    const chunks = [
      { type: "text-start", id } as const,
      ...words.split(/(?= )/).map((delta) => ({ type: "text-delta", id, delta }) as const),
      { type: "text-end", id } as const,
      ...(call ? [call] : []),
      { type: "finish", finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined }, usage } as const,
    ];
    return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 15 }) };
  },
};
