export { type AiToolOutput, type AiToolsOptions, aiTools, terminalResult } from "./ai-tools.js";
export { exactArguments } from "./exact-arguments.js";
