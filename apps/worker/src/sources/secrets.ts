const PLAIN_HEADER = /^(accept|user-agent$|host$|trace|x-toolyard-deadline$)/i;
const SECRET_PARAMETER = /key|token|secret|pass|auth|sig|credential/i;
const SCHEME = /^(bearer|basic|token) +/i;
/** Anything shorter is more likely a word or a number that the text needs, unless a scheme shows it to be a credential. */
const MIN_LENGTH = 8;
const MIN_CREDENTIAL_LENGTH = 4;

/** One way to write a secret, and what is shown in its place. */
export type Secret = [spelling: string, label: string];

/** A value as it is, in a URL and in a JSON string. */
export function spellingsOf(value: string, label = "[redacted]"): Secret[] {
  const bare = value.replace(SCHEME, "").toWellFormed();
  if (bare.length < (SCHEME.test(value) ? MIN_CREDENTIAL_LENGTH : MIN_LENGTH)) return [];
  return [bare, encodeURIComponent(bare), JSON.stringify(bare).slice(1, -1)].map((spelling) => [spelling, label]);
}

/** The values of a request that may be credentials. Servers like to quote the one that they refuse. */
export function secretsOf(url: URL, headers: Record<string, string>, context: Record<string, string> = {}): Secret[] {
  return [
    ...Object.entries(headers).flatMap(([name, value]) => (PLAIN_HEADER.test(name) ? [] : value)),
    // It may have a scheme of the server's own.
    headers.authorization?.split(" ").at(-1) ?? "",
    ...[...url.searchParams].flatMap(([name, value]) => (SECRET_PARAMETER.test(name) ? value : [])),
    ...Object.values(context),
  ].flatMap((value) => spellingsOf(value));
}

/** The longest go first, since one secret may hold another. */
export function withoutSecrets(text: string, secrets: Secret[]): string {
  return secrets
    .toSorted(([a], [b]) => b.length - a.length)
    .reduce((rest, [spelling, label]) => rest.replaceAll(spelling, () => label), text);
}
