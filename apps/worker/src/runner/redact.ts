import { type Secret, spellingsOf, withoutSecrets } from "../sources/secrets.ts";

const SECRET_VARIABLE = /(^|_)(\w*KEY|\w*TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIALS?)(_|$)/i;
const NAMES_A_PLACE = /_(FILE|PATH|DIR)$/i;
const URL_PASSWORD = /^[a-z][\w+.-]*:\/\/[^:/@]*:([^/@]+)@/i;

let ofEnvironment: Secret[] | undefined;

/**
 * Hides the request's context and this process's secrets in a text that is not a tool's answer. Errors tend to quote the
 * request that failed, and go on to records, events and the model.
 */
export function redact(text: string, context: Record<string, string>): string {
  ofEnvironment ??= Object.entries(process.env).flatMap(([name, value = ""]) => {
    const isSecret = SECRET_VARIABLE.test(name) && !NAMES_A_PLACE.test(name);
    return spellingsOf(isSecret ? value : (URL_PASSWORD.exec(value)?.[1] ?? ""));
  });
  const ofContext = Object.entries(context).flatMap(([name, value]) => spellingsOf(value, `[context.${name}]`));
  return withoutSecrets(text, [...ofContext, ...ofEnvironment]);
}
