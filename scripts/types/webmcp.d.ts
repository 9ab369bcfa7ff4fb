export * from "../../browser/webmcp/index.js";
