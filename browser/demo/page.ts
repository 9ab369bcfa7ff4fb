// The build points this import at the standalone script, so the page runs as any page with no bundler would.
import { connect, isToolError, jsonSchema, type Room, streamFile, tool, toolkit } from "../index.js";

const KEPT_MESSAGES = 20;

const element = <T extends HTMLElement>(id: string): T => document.getElementById(id) as T;
const picker = element<HTMLInputElement>("file");
const cancel = element<HTMLButtonElement>("cancel");
const bar = element<HTMLProgressElement>("progress");
const transfer = element("transfer");
const hash = element("hash");
const messages = element("messages");

const page = toolkit({
  name: "page",
  description: "The demo's browser tab",
  tools: {
    show: tool({
      description: "Show a message in the tab",
      input: jsonSchema<{ message: string }>({
        type: "object",
        properties: { message: { type: "string", maxLength: 1000 } },
        required: ["message"],
      }),
      run({ message }) {
        messages.prepend(Object.assign(document.createElement("li"), { textContent: message }));
        messages.children[KEPT_MESSAGES]?.remove();
        return { shown: message };
      },
    }),
    describe: tool({
      description: "Give the tab's title, size and visibility",
      readOnly: true,
      run: () => ({ title: document.title, width: innerWidth, height: innerHeight, visible: !document.hidden }),
    }),
  },
});

function amount(bytes: number): string {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

function showTransfer(text: string, failed = false): void {
  transfer.textContent = text;
  transfer.classList.toggle("failed", failed);
}

async function hashFile(room: Room, file: File): Promise<void> {
  const controller = new AbortController();
  const started = performance.now();
  cancel.onclick = () => controller.abort();
  picker.disabled = true;
  cancel.hidden = bar.hidden = false;
  bar.value = 0;
  hash.textContent = "";
  showTransfer(file.name);
  try {
    for await (const update of room.stream("hash.sha256", streamFile(file), { signal: controller.signal })) {
      const { done, total, sha256 = "" } = update as { done: number; total: number; sha256?: string };
      const seconds = Math.max(performance.now() - started, 1) / 1000;
      bar.value = total === 0 ? 1 : done / total;
      hash.textContent = sha256;
      showTransfer(`${file.name}: ${amount(done)} of ${amount(total)}, at ${amount(done / seconds)}/s`);
    }
  } catch (error) {
    bar.hidden = true;
    if (controller.signal.aborted) showTransfer("Cancelled.");
    else showTransfer(isToolError(error) ? error.message : String(error), true);
  } finally {
    picker.disabled = false;
    cancel.hidden = true;
    // Or picking the same file again would be no change.
    picker.value = "";
  }
}

function showStatus(status: string): void {
  Object.assign(element("status"), { textContent: status, className: status });
}

// Each tab has its own name, so that a caller can choose among several.
const name = `tab-${crypto.randomUUID().slice(0, 4)}`;
const url = `ws://${location.host}/rooms/demo`;
const room = await connect(url, { name, wait: true });
await room.host(page);
room.on("status", showStatus);
showStatus(room.status);
element("command").textContent = `npx toolroom call page.show '{"message":"Hello"}' --to ${name} --url ${url}`;
picker.onchange = () => picker.files?.[0] && hashFile(room, picker.files[0]);
picker.disabled = false;
