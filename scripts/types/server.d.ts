export * from "../../node/server/index.js";
