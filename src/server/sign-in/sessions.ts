import type { IncomingHttpHeaders } from "node:http";
import { browserKeyHeader } from "../../contract/browser-key.ts";
import { DAY } from "../../contract/limits.ts";
import type { Services } from "../../services/services.ts";
import { sessionsByTokenHash, setBrowserKey } from "../../store/sessions.ts";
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

function browserKeyHash(headers: IncomingHttpHeaders): string | undefined {
  const key = headers[browserKeyHeader];
  return key ? hashToken(String(key)) : undefined;
}

/** If the response begins a session, ties it to the browser key that the request came with. */
export async function tieToBrowser(
  { store, url }: Services,
  headers: IncomingHttpHeaders,
  response: Response,
): Promise<void> {
  const [key, hash] = [browserKeyHash(headers), sessionHash(url, response.headers.getSetCookie().join("; "))];
  if (key && hash) await store.write((transaction) => setBrowserKey(transaction, hash, key));
}

export async function findSession(
  { store, url }: Services,
  headers: IncomingHttpHeaders,
): Promise<{ accountId: string; dueForRenewal: boolean } | undefined> {
  const hash = sessionHash(url, headers.cookie ?? "");
  const [session] = hash ? await sessionsByTokenHash(store, { hash }) : [];
  if (!session || (session.browser_key && session.browser_key !== browserKeyHash(headers))) return undefined;
  // better-auth dates sessions by the system's clock.
  const left = Date.parse(session.expiresAt) - Date.now();
  return left > 0
    ? { accountId: session.userId, dueForRenewal: left < sessionLifetime - renewalAge }
    : undefined;
}
