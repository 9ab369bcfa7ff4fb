import type { Context } from "../../index.js";
import { checkCredentials } from "../credentials/credential.js";
import { type Authorization, type Choose, Keyring } from "../credentials/keyring.js";
import type { Settings } from "./options.js";

/** As whom the server is reached: a user for calls, and the host for the list of tools. */
export class Accounts {
  readonly #users: Keyring;
  readonly #host: Keyring;
  readonly #choose: Choose;

  constructor(settings: Settings) {
    const { url, credentials = [], listCredentials, showLink } = settings;
    this.#users = new Keyring(settings);
    const needsPerson =
      typeof credentials !== "function" &&
      !showLink &&
      checkCredentials(credentials).some(({ type }) => type === "authorizationCode");
    this.#host =
      listCredentials || needsPerson ? new Keyring({ ...settings, credentials: listCredentials }) : this.#users;
    // MCP has a client say which server a token is for (RFC 8707).
    const resource = String(url).replace(/[?#].*/, "");
    this.#choose = (all) =>
      all.map((each) => ("clientId" in each ? { ...each, params: { resource, ...each.params } } : each));
  }

  ofUser(ctx: Context): Promise<Authorization> {
    return this.#users.authorize(ctx, this.#choose);
  }

  ofHost(): Promise<Authorization> {
    return this.#host.authorize(undefined, this.#choose);
  }

  close(): void {
    this.#users.close();
    this.#host.close();
  }
}
