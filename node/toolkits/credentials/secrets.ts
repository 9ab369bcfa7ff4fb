import { isFile } from "../../index.js";

/** A shorter value would blot out ordinary words, and give itself away by the gaps. */
const MIN_SECRET_LENGTH = 4;
/** A result is somebody's data, which a weak password such as `password` must not damage. */
const UNLIKE_A_WORD = /^(?=.*\P{L}).{8}|^.{16}/su;

/** `sig` is also in "design" and "assign", and `code` alone is the key of an Azure function. */
const SECRET_NAME = /auth|key|token|secret|cookie|pass|(?<!de|as)sig|credential|(^|_)pat$|^code$/i;

type Secrets = readonly (string | undefined)[];

/** Of headers, query fields, variables or flags, the values whose names suggest a secret. Also without a `Bearer `. */
export function secretsAmong(named: [name: string, value: string | undefined][]): string[] {
  return named.flatMap(([name, value = ""]) => (SECRET_NAME.test(name) ? [value, value.replace(/^\w+ /, "")] : []));
}

export const formEncoded = (text: string): string => new URLSearchParams({ "": text }).toString().slice(1);

/** As a URL, a form or JSON has them. Longest first, or a secret that begins with another would keep its end. */
function spellings(secrets: Secrets): string[] {
  const all = secrets.flatMap((secret) => {
    if (!secret || secret.length < MIN_SECRET_LENGTH) return [];
    const json = JSON.stringify(secret).slice(1, -1);
    return [secret, encodeURIComponent(secret.toWellFormed()), formEncoded(secret), json, json.replaceAll("/", "\\/")];
  });
  return [...new Set(all)].sort((a, b) => b.length - a.length);
}

const without = (text: string, forms: string[]): string =>
  forms.reduce((rest, form) => rest.replaceAll(form, "[redacted]"), text);

/** Takes `secrets` out of what a service said, before it goes into an error or a log. */
export const conceal = (text: string, secrets: Secrets): string => without(text, spellings(secrets));

/** Takes `secrets` out of a result that is text or JSON, keys included. Anything else stays as it is. */
export function concealInResult(result: unknown, secrets: Secrets): unknown {
  const forms = spellings(secrets.filter((secret) => UNLIKE_A_WORD.test(secret ?? "")));
  const clean = (value: unknown): unknown => {
    if (typeof value === "string") return without(value, forms);
    if (typeof value !== "object" || !value) return value;
    if (Array.isArray(value)) return value.map(clean);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [without(key, forms), clean(item)]));
  };
  if (forms.length === 0 || result === undefined || isFile(result)) return result;
  if (typeof result === "string") return clean(result);
  // Few results quote a secret, and a search costs much less than a copy.
  const text = JSON.stringify(result);
  return forms.some((form) => text.includes(JSON.stringify(form).slice(1, -1))) ? clean(result) : result;
}
