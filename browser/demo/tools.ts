import { jsonSchema, tool, toolkit } from "../index.js";
import { element } from "./view.js";

const KEPT_MESSAGES = 20;

const messages = element("messages");

export const page = toolkit({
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
