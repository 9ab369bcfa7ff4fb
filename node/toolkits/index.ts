export type { CodeCall } from "./code/calls.js";
export { type CodeToolkit, type CodeToolkitOptions, codeToolkit } from "./code/code-toolkit.js";
export type { CodeLimits } from "./code/limits.js";
export type { CodeResult } from "./code/run.js";
export type { Credential, Credentials } from "./credentials/credential.js";
export type { CredentialOptions } from "./credentials/keyring.js";
export type { TokenStore } from "./credentials/token-store.js";
export type { OpenApiOperation, OpenApiOptions } from "./openapi/options.js";
export { type OpenApiToolkit, openApiToolkit } from "./openapi/toolkit.js";
