export * from "../../browser/react/index.js";
