import { ToolError } from "../../index.js";
import type { Authorization } from "../credentials/keyring.js";
import { statusOf } from "./failures.js";
import type { Settings } from "./options.js";
import { Forgotten, Session } from "./session.js";

const MAX_SESSIONS = 256;

/** One session for each account, so that no user's calls travel in another's. */
export class Sessions {
  /** Told when a session has opened. */
  onOpened: ((session: Session) => void) | undefined;
  readonly #settings: Settings;
  readonly #limit: number;
  /** By account, the least recently used first. */
  readonly #current = new Map<string, Session>();
  /** With those that were retired, and still serve a call. */
  readonly #all = new Set<Session>();
  #isClosed = false;

  constructor(settings: Settings, limit = MAX_SESSIONS) {
    this.#limit = limit;
    this.#settings = settings;
  }

  async get(authorization: Authorization): Promise<Session> {
    if (this.#isClosed) throw new ToolError("unavailable", `${this.#settings.name} is closed.`);
    const known = this.#current.get(authorization.id);
    this.#current.delete(authorization.id);
    const session = known?.isUsable ? known : this.#add(authorization);
    this.#current.set(authorization.id, session);
    session.authorization = authorization;
    await session.open();
    if (session !== known) this.onOpened?.(session);
    return session;
  }

  #add(authorization: Authorization): Session {
    for (const each of this.#all) if (each.isClosed) this.#all.delete(each);
    for (const [id, each] of this.#current) if (!each.isUsable) this.#current.delete(id);
    if (this.#current.size >= this.#limit) {
      const spare = [...this.#current.values()].find((each) => each.isIdle && !each.onToolsChanged);
      if (!spare) throw new ToolError("overloaded", `${this.#settings.name} is serving ${this.#limit} accounts.`);
      void spare.close();
    }
    const session = new Session(this.#settings, authorization);
    this.#all.add(session);
    return session;
  }

  /**
   * Gives `work` the account's session. It goes again only if the server turned its request away unread: once for an
   * expired token, and once for a forgotten session. `explain` makes an error of any other failure.
   */
  async use<T>(
    authorization: Authorization,
    work: (session: Session) => Promise<T>,
    explain: (error: unknown, session: Session) => unknown,
  ): Promise<T> {
    let [mayRenew, mayRejoin] = [true, true];
    for (;;) {
      const session = await this.get(authorization);
      try {
        return await work(session);
      } catch (error) {
        if (error instanceof Forgotten) {
          if (!mayRejoin) throw new ToolError("unavailable", `The server of ${this.#settings.name} keeps no session.`);
          mayRejoin = false;
          continue;
        }
        const renewed = mayRenew && statusOf(error) === 401 && (await authorization.renew());
        if (!renewed) throw explain(error, session);
        mayRenew = false;
        authorization = renewed;
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#all].map((session) => session.close()));
  }
}
