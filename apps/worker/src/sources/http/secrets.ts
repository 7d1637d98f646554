const PLAIN_HEADER = /^(accept|user-agent$|host$|trace|x-toolyard-deadline$)/i;
const SECRET_PARAMETER = /key|token|secret|pass|auth|sig|credential/i;
// Anything shorter is more likely a word or a number that the message needs.
const MIN_SECRET_LENGTH = 8;

/** The values of a request that may be credentials. Servers like to quote the one that they refuse. */
export function secretsOf(url: URL, headers: Record<string, string>, context: Record<string, string> = {}): string[] {
  const values = [
    ...Object.entries(headers).flatMap(([name, value]) => (PLAIN_HEADER.test(name) ? [] : value)),
    ...[...url.searchParams].flatMap(([name, value]) => (SECRET_PARAMETER.test(name) ? value : [])),
    ...Object.values(context),
  ];
  return values
    .map((value) => value.replace(/^(bearer|basic|token) +/i, ""))
    .filter((value) => value.length >= MIN_SECRET_LENGTH)
    .flatMap((value) => [value, encodeURIComponent(value.toWellFormed())])
    .sort((a, b) => b.length - a.length);
}

export function redact(text: string, secrets: string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}
