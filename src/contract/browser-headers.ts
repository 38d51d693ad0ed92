/**
 * Browsers send a cookie to every port of its host, so over plain HTTP any local server that a person opens
 * gets it. The website therefore also sends a secret from its own storage, which no other port can read.
 * A sign-in that was made with this header works only with it.
 */
export const browserKeyHeader = "intray-browser-key";

/**
 * All of a browser's tabs share one cookie, so a page may outlive its sign-in and find another person's in its
 * place. The website names the account that the page shows, and any other account's cookie then counts as none.
 */
export const accountHeader = "intray-account";
