export type { Grants } from "../../protocol/grants.js";
export type { ServerLimits } from "../../protocol/limits.js";
export type { Authorize, CallRequest } from "../../src/switch/settings.js";
export { createServer, type Server, type ServerOptions } from "./server.js";
export { createToken, type TokenOptions } from "./tokens.js";
