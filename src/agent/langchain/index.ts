export { type LangchainToolsOptions, langchainTools } from "./langchain-tools.js";
