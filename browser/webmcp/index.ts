export { hasWebMcp } from "./model-context.js";
export { type OfferWebMcpOptions, offerWebMcp, type WebMcpOffer } from "./offer.js";
export { type WebMcpToolkit, type WebMcpToolkitOptions, webMcpToolkit } from "./page-toolkit.js";
