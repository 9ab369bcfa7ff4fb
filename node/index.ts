import { type DefineToolkit, toolkitFor } from "../src/toolkit/toolkit.js";
import { runtime } from "./runtime.js";

export * from "../src/index.js";
export { type ConnectOptions, connect } from "./connect.js";
export { saveFile, streamFile } from "./files.js";

export const toolkit: DefineToolkit = toolkitFor(runtime);
