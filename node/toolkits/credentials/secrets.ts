/** A shorter value would blot out ordinary words, and give itself away by the gaps. */
const MIN_SECRET_LENGTH = 4;

export const formEncoded = (text: string): string => new URLSearchParams({ "": text }).toString().slice(1);

/** Takes `secrets` out of what a service said, also where it quotes them in a URL, a form or JSON. */
export function conceal(text: string, secrets: readonly (string | undefined)[]): string {
  const forms = secrets.flatMap((secret) => {
    if (!secret || secret.length < MIN_SECRET_LENGTH) return [];
    const json = JSON.stringify(secret).slice(1, -1);
    return [secret, encodeURIComponent(secret.toWellFormed()), formEncoded(secret), json, json.replaceAll("/", "\\/")];
  });
  // Longest first, or a secret that begins with another would keep its end.
  return forms.sort((a, b) => b.length - a.length).reduce((rest, form) => rest.replaceAll(form, "[redacted]"), text);
}
