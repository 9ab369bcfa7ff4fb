// What gateways, ready toolkits, the command line and WebMCP may use of the agent layer. They import nothing else from
// it. This is not a public entry point, and the build gives each importer only the modules whose names it uses.
export { contentSchema, type FindFile, takesBytes } from "./arguments/contents.js";
export { findNumber, mayBeRounded } from "./arguments/integers.js";
export { ArgumentFault, significantDigits } from "./arguments/json-text.js";
export { itemForms, membersFor } from "./arguments/repair.js";
export { agentTools } from "./conversation/agent-tools.js";
export { inputOf } from "./listing/definitions.js";
export { type HostArgument, MAX_LISTED_HOSTS, withHostArgument } from "./listing/host-argument.js";
export { type Chosen, HostChoice, type HostedTool, needChoice } from "./listing/host-choice.js";
export { followRoom } from "./listing/offered.js";
export { rulesOf } from "./listing/rules.js";
export { grantedAddresses } from "./listing/targets.js";
export { legalNames } from "./names/legal-names.js";
export { modelNames } from "./names/model-names.js";
export type { AgentOptions } from "./options/agent-options.js";
export { DEFAULT_AGENT_LIMITS } from "./options/limits.js";
export { StreamCollector } from "./results/collect.js";
export { explain, toToolError } from "./results/failure.js";
export { imageType } from "./results/images.js";
export { SchemaConverter, toDraft2020 } from "./schema/convert.js";
export { ANYTHING, allowsKind, allowsType, type Form, Forms, propertyOf } from "./schema/forms.js";
export { mapChildren, mapValues, type Node, nameIn, pick, type SchemaObject } from "./schema/node.js";
