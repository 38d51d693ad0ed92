import { accountHeader, browserKeyHeader } from "../../../src/contract/browser-headers.ts";

function browserKey(): string {
  const key = localStorage.getItem(browserKeyHeader) ?? crypto.getRandomValues(new Uint32Array(8)).join("-");
  localStorage.setItem(browserKeyHeader, key);
  return key;
}

let shownAccountId: string | undefined;

/** From now on the server treats this page as signed out if the browser's cookie is another account's. */
export function actOnlyAs(accountId: string | undefined): void {
  shownAccountId = accountId;
}

/** Every request to the server goes through here. */
export function fetchFromServer(path: string, options: RequestInit = {}): Promise<Response> {
  const headers = new Headers(options.headers);
  if (shownAccountId) headers.set(accountHeader, shownAccountId);
  // Over HTTPS the cookie is kept from plain servers, and Safari's clearing of storage would sign people out.
  if (location.protocol === "http:") headers.set(browserKeyHeader, browserKey());
  return fetch(path, { ...options, headers, cache: "no-store" });
}
