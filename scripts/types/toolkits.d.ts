export * from "../../node/toolkits/index.js";
