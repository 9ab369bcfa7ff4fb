export * from "../../src/agent/ai/index.js";
