export * from "../../node/testing.js";
