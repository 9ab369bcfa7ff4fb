export { type AiToolOutput, type AiToolsOptions, aiTools, terminalResult } from "./ai-tools.js";
export { exactArguments } from "./exact-arguments.js";
export type { ModelFailure } from "./model/attempts.js";
export { type ModelToolkitOptions, type ModelUsage, modelToolkit } from "./model/model-toolkit.js";
export { type RoomModelOptions, roomModel } from "./model/room-model.js";
