import { DAY } from "../../contract/limits.ts";
import type { Services } from "../../services/services.ts";
import { sessionsByTokenHash } from "../../store/sessions.ts";
import { hashToken } from "../../store/vault.ts";

/** A session lasts this long from its last renewal, and is renewed by the first request a day after that. */
export const sessionLifetime = 30 * DAY;
export const renewalAge = DAY;

/** Browsers share cookies between ports, so two servers on one machine need two names. */
export function cookiePrefix(url: string): string {
  return `intray${new URL(url).port}`;
}

/** better-auth's cookie holds a random token and then its signature, which a look-up has no need of. */
export function sessionHash(url: string, cookies: string): string | undefined {
  const name = `${url.startsWith("https:") ? "__Secure-" : ""}${cookiePrefix(url)}.session_token=`;
  const cookie = cookies.split(/; */).find((pair) => pair.startsWith(name));
  return cookie && hashToken(cookie.slice(name.length).split(".")[0] as string);
}

export async function findSession(
  { store, url }: Services,
  cookies: string,
): Promise<{ accountId: string; dueForRenewal: boolean } | undefined> {
  const hash = sessionHash(url, cookies);
  const [session] = hash ? await sessionsByTokenHash(store, { hash }) : [];
  if (!session) return undefined;
  // better-auth dates sessions by the system's clock.
  const left = Date.parse(session.expiresAt) - Date.now();
  return left > 0
    ? { accountId: session.userId, dueForRenewal: left < sessionLifetime - renewalAge }
    : undefined;
}
