export * from "../../src/agent/index.js";
