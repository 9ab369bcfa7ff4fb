import { type Context, isToolError, ToolError } from "../../index.js";
import type { Authorization, Choose, Keyring } from "../credentials/keyring.js";
import { conceal } from "../credentials/secrets.js";
import type { Network, Reply } from "./network.js";
import type { Settings } from "./options.js";
import type { Node } from "./references.js";
import { authorized, draftRequest, type Route } from "./request.js";
import { readItems, readResult, refusal } from "./results.js";

/** What the calls of one toolkit share. */
export interface Client {
  readonly settings: Settings;
  readonly network: Network;
  readonly keyring: Keyring;
}

/** The calls of one operation. */
export class Endpoint {
  readonly #client: Client;
  readonly #route: Route;
  /** Absent if the operation needs no credentials. */
  readonly #choose: Choose | undefined;

  constructor(client: Client, route: Route, choose: Choose | undefined) {
    this.#client = client;
    this.#route = route;
    this.#choose = choose;
  }

  async call(input: Node, ctx: Context, name: string): Promise<unknown> {
    const reply = await this.#send(input, ctx);
    try {
      if (this.#route.method !== "HEAD")
        return await readResult(reply, name, this.#client.settings.maxResponseBytes, ctx);
      const { "set-cookie": _, ...headers } = reply.headers;
      return headers;
    } catch (error) {
      throw this.#explain(error, "broke off");
    } finally {
      reply.body.destroy();
    }
  }

  async *stream(input: Node, ctx: Context): AsyncGenerator<unknown> {
    const reply = await this.#send(input, ctx);
    try {
      yield* readItems(reply, this.#client.settings.maxResponseBytes);
    } catch (error) {
      throw this.#explain(error, "broke off");
    } finally {
      reply.body.destroy();
    }
  }

  get #label(): string {
    return `${this.#route.method} ${this.#route.path}`;
  }

  /** Gives a reply that is a success. */
  async #send(input: Node, ctx: Context): Promise<Reply> {
    const { keyring, network, settings } = this.#client;
    const draft = draftRequest(this.#route, input);
    const attempt = (authorization: Authorization): Promise<Reply> =>
      network.follow(authorized(draft, authorization, ctx.signal)).catch((error: unknown) => {
        throw this.#explain(error, "failed");
      });
    let authorization = await (this.#choose
      ? keyring.authorize(ctx, this.#choose)
      : keyring.authorize(undefined, () => []));
    let reply = await attempt(authorization);
    // After a redirect the operation may have run, and the 401 is another server's or another route's.
    if (reply.status === 401 && !reply.redirected) {
      const { body } = reply;
      const renewed = await authorization.renew().catch((error: unknown) => {
        body.destroy();
        throw error;
      });
      if (renewed) {
        body.destroy();
        authorization = renewed;
        reply = await attempt(renewed);
      }
    }
    if (reply.status < 300) return reply;
    // An operator may give a key as a plain header, or in the base URL.
    const fixed = [...Object.entries(settings.headers ?? {}), ...this.#route.server.searchParams]
      .filter(([name]) => /auth|key|token|secret|cookie|pass|sig|code/i.test(name))
      .flatMap(([, value]) => [value, value.replace(/^\w+ /, "")]);
    throw await refusal(reply, this.#label, (text) => conceal(authorization.conceal(text), fixed));
  }

  #explain(error: unknown, what: string): ToolError {
    return isToolError(error) ? error : new ToolError("failed", `${this.#label} ${what}: ${(error as Error).message}`);
  }
}
