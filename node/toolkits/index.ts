export type { Credential, Credentials } from "./credentials/credential.js";
export type { CredentialOptions } from "./credentials/keyring.js";
export type { TokenStore } from "./credentials/token-store.js";
export type { OpenApiOperation, OpenApiOptions } from "./openapi/options.js";
export { type OpenApiToolkit, openApiToolkit } from "./openapi/toolkit.js";
