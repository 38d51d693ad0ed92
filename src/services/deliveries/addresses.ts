import { StartError } from "../../contract/errors.ts";
import { mayBePublic } from "../../contract/public-address.ts";

/** The operator's exceptions, spelt as `URL` spells an origin. */
export function allowedOrigins(given: string[]): Set<string> {
  return new Set(
    given.map((origin) => {
      const url = URL.canParse(origin) ? new URL(origin) : undefined;
      if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
      throw new StartError(
        `--allow-webhook-origin must be an address with no path, like http://127.0.0.1:8080, not ${origin}.`,
      );
    }),
  );
}

/**
 * Why the server will not post to a URL, as far as its text shows. This is for a clear answer when
 * someone subscribes. What a name stands for is checked at each connection, by the sender.
 */
export function addressProblem(url: URL, allowed: Set<string>): string | undefined {
  if (url.username || url.password) return "may not have a user name or password in it.";
  if (!/^https?:$/.test(url.protocol)) return "must be an https:// address.";
  if (allowed.has(url.origin) || (url.protocol === "https:" && mayBePublic(url.hostname))) return undefined;
  return (
    "must be a public https:// address. The server's operator can allow this one with " +
    `--allow-webhook-origin ${url.origin}.`
  );
}
