import { isToolError, ToolError } from "../../index.js";
import { readAll } from "../../reading.js";
import type { OAuth } from "./credential.js";
import { conceal, formEncoded } from "./secrets.js";

export interface Tokens {
  access: string;
  refresh?: string;
  /** When to get a new one, in milliseconds since 1970. */
  renewAt?: number;
}

/** As much of `fetch` as a token request needs. It must not follow redirects. */
export type Post = (
  url: string,
  init: { method: "POST"; headers: Record<string, string>; body: string; redirect: "manual"; signal: AbortSignal },
) => Promise<Response>;

const TIMEOUT = 30_000;
const MAX_REPLY_BYTES = 2 ** 20;
/** A token is renewed this long before it ends, or at half its life if that is later. */
const MARGIN = 30_000;

/** The provider understood the request, and said no. */
export class GrantRefusal extends ToolError {}

/** No call's signal ends this: other calls may wait for the answer, and a code or refresh token works only once. */
export async function requestTokens(client: OAuth, grant: Record<string, string>, post: Post): Promise<Tokens> {
  const { clientId, clientSecret, clientAuth, tokenUrl = "" } = client;
  const basic = btoa(`${formEncoded(clientId)}:${formEncoded(clientSecret ?? "")}`);
  const secrets = [clientSecret, basic, grant.code, grant.code_verifier, grant.refresh_token];
  const where = `The token endpoint at ${new URL(tokenUrl).host}`;
  const send = async (inHeader: boolean) => {
    const identity = inHeader ? {} : { client_id: clientId, ...(clientSecret && { client_secret: clientSecret }) };
    try {
      const response = await post(tokenUrl, {
        method: "POST",
        headers: {
          accept: "application/json",
          "content-type": "application/x-www-form-urlencoded",
          ...(inHeader && { authorization: `Basic ${basic}` }),
        },
        body: new URLSearchParams({ ...client.params, ...grant, ...identity } as Record<string, string>).toString(),
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT),
      });
      return { status: response.status, fields: await readFields(response) };
    } catch (error) {
      if (isToolError(error)) throw error;
      const { message } = ((error as Error).cause ?? error) as Error;
      throw new ToolError("failed", `${where} gave no answer: ${conceal(String(message), secrets)}`);
    }
  };
  const inHeader = !!clientSecret && clientAuth !== "body";
  let { status, fields } = await send(inHeader);
  // RFC 6749 has every provider accept the header, and many do not.
  const doubtsClient = status < 500 && status !== 429 && !fields.access_token && fields.error !== "invalid_grant";
  if (inHeader && !clientAuth && doubtsClient) ({ status, fields } = await send(false));
  const { access_token: access, refresh_token: refresh, expires_in: seconds, error, error_description } = fields;
  if (status < 300 && typeof access === "string" && /^[ -~]+$/.test(access)) {
    const life = Number(seconds) * 1000;
    return {
      access,
      refresh: typeof refresh === "string" && refresh ? refresh : grant.refresh_token,
      renewAt: life > 0 ? Date.now() + Math.max(life - MARGIN, life / 2) : undefined,
    };
  }
  const words = [error, error_description].filter((each) => typeof each === "string").join(": ");
  const message = `${where} gave no token (${conceal(words, secrets).slice(0, 300) || `status ${status}`}).`;
  const refused = [400, 401, 403].includes(status) || (status === 200 && !!error);
  throw refused ? new GrantRefusal("denied", message) : new ToolError("failed", message);
}

/** Some providers answer with a form, whatever they were asked for. */
async function readFields(response: Response): Promise<Record<string, unknown>> {
  const bytes = await readAll(response.body ?? [], MAX_REPLY_BYTES, () => new Error("its reply is over 1 MiB."));
  const text = new TextDecoder().decode(bytes);
  try {
    return { ...JSON.parse(text) };
  } catch {
    return Object.fromEntries(new URLSearchParams(text));
  }
}
