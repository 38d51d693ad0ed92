import type { IncomingHttpHeaders } from "node:http";
import { accountHeader, browserKeyHeader } from "../../contract/browser-headers.ts";
import { DAY } from "../../contract/limits.ts";
import type { Services } from "../../services/services.ts";
import {
  endSession,
  findSession,
  hashToken,
  type Session,
  tieToBrowserKey,
} from "../../services/sign-in/sessions.ts";

/** A session lasts this long from its last renewal, and is renewed by the first request a day after that. */
export const sessionLifetime = 30 * DAY;
export const renewalAge = DAY;

/** Browsers share cookies between ports, so two servers on one machine need two names. */
export function cookiePrefix(url: string): string {
  return `intray${new URL(url).port}`;
}

/** better-auth's cookie holds a random token and then its signature, which a look-up has no need of. */
function sessionHash(url: string, cookies: string): string | undefined {
  const name = `${url.startsWith("https:") ? "__Secure-" : ""}${cookiePrefix(url)}.session_token=`;
  const cookie = cookies.split(/; */).find((pair) => pair.startsWith(name));
  return cookie && hashToken(cookie.slice(name.length).split(".")[0] as string);
}

function browserKeyHash(headers: IncomingHttpHeaders): string | undefined {
  const key = headers[browserKeyHeader];
  return key ? hashToken(String(key)) : undefined;
}

export function sessionBegunBy(url: string, response: Response): string | undefined {
  return sessionHash(url, response.headers.getSetCookie().join("; "));
}

/** If the response begins a session, ties it to the browser key that the request came with. */
export async function tieToBrowser(
  services: Services,
  headers: IncomingHttpHeaders,
  response: Response,
): Promise<void> {
  const [key, hash] = [browserKeyHash(headers), sessionBegunBy(services.url, response)];
  if (key && hash) await tieToBrowserKey(services, hash, key);
}

/** The live session whose cookie a request carries, whether or not the request may use it. */
export async function sessionInCookie(
  services: Services,
  { cookie = "" }: IncomingHttpHeaders,
): Promise<Session | undefined> {
  const hash = sessionHash(services.url, cookie);
  return hash ? findSession(services, hash) : undefined;
}

export function isForAnotherAccount(headers: IncomingHttpHeaders, { userId }: Session): boolean {
  return (headers[accountHeader] ?? userId) !== userId;
}

export async function sessionOfRequest(
  services: Services,
  headers: IncomingHttpHeaders,
): Promise<{ hash: string; accountId: string; dueForRenewal: boolean } | undefined> {
  const session = await sessionInCookie(services, headers);
  if (!session || isForAnotherAccount(headers, session)) return undefined;
  if (session.browser_key && session.browser_key !== browserKeyHash(headers)) return undefined;
  const left = Date.parse(session.expiresAt) - Date.now();
  return {
    hash: session.hash,
    accountId: session.userId,
    dueForRenewal: left < sessionLifetime - renewalAge,
  };
}

/**
 * Runs a request that replaces or clears the browser's cookie. The session that the cookie held ends, since
 * nobody could sign out of it afterwards. Its push channels stay only if the same person is still signed in.
 */
export async function replacingSession(
  services: Services,
  headers: IncomingHttpHeaders,
  replace: () => Promise<Response>,
): Promise<Response> {
  const before = await sessionInCookie(services, headers);
  const response = await replace();
  if (before && response.ok) await endSession(services, before, sessionBegunBy(services.url, response));
  return response;
}
