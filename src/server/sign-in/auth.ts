import { cimd } from "@better-auth/cimd";
import { fetchClientMetadataResource } from "@better-auth/cimd/node";
import { mcp } from "@better-auth/mcp";
import { passkey } from "@better-auth/passkey";
import type { BetterAuthOptions, BetterAuthPlugin } from "better-auth";
import { betterAuth } from "better-auth/minimal";
import { SECOND } from "../../contract/limits.ts";
import type { Services } from "../../services/services.ts";
import { accessTokenPrefix, lifetimes } from "../../services/sign-in/connectors.ts";
import { hashToken } from "../../services/sign-in/sessions.ts";
import { passkeySite } from "../../services/sign-in/statements.ts";
import { type Context, context, inContext } from "./context.ts";
import { authDatabase } from "./database.ts";
import { authPath, consentPage, grantTypes, offersOAuth, scopes } from "./discovery.ts";
import { cookiePrefix, renewalAge, sessionLifetime } from "./sessions.ts";

export interface AuthRequest extends Pick<Context, "grant"> {
  method: "GET" | "POST";
  path: string;
  headers: Record<string, string | undefined>;
  query?: URLSearchParams;
  /** A form, or else JSON. */
  body?: URLSearchParams | object;
}

/** better-auth, as a function from a request to its response. */
export async function createAuth(services: Services): Promise<(request: AuthRequest) => Promise<Response>> {
  const auth = await inContext({}, async () => {
    const made = betterAuth(authOptions(services));
    await made.$context;
    return made;
  });
  return ({ method, path, headers, query = "", body, grant }) => {
    const form = body instanceof URLSearchParams ? body : undefined;
    const sent = { ...headers, "content-type": body && !form ? "application/json" : undefined };
    const request = new Request(`${services.url}${authPath}${path}?${query}`, {
      method,
      headers: Object.entries(sent).filter((header): header is [string, string] => header[1] !== undefined),
      body: form ?? JSON.stringify(body),
    });
    return inContext({ grant, refreshToken: form?.get("refresh_token") ?? undefined }, () =>
      auth.handler(request),
    );
  };
}

export function authOptions(services: Services): BetterAuthOptions {
  const { store, url, log } = services;
  return {
    appName: "Intray",
    baseURL: url,
    // A reader of the data folder can work this out, so nothing that it signs is enough to get in.
    secret: ["sign-in 1", "sign-in 2"].map((purpose) => store.vault.fingerprint(purpose)).join(""),
    database: authDatabase(services),
    // Accounts are made from one-time links and the command line alone.
    emailAndPassword: { enabled: true, disableSignUp: true },
    account: { modelName: "sign_in_methods" },
    session: { expiresIn: sessionLifetime / SECOND, updateAge: renewalAge / SECOND },
    verification: { storeIdentifier: "hashed" },
    plugins: [
      passkey({ ...passkeySite(url), authenticatorSelection: { userVerification: "required" } }),
      ...(offersOAuth(url) ? oauthPlugins(url) : []),
    ],
    // The app has already refused any Origin but the site's own, and counted the request.
    trustedOrigins: (request) => [url, request?.headers.get("origin")],
    rateLimit: { enabled: false },
    advanced: {
      cookiePrefix: cookiePrefix(url),
      useSecureCookies: url.startsWith("https:"),
      // Left unset, it would depend on NODE_ENV.
      disableOriginCheck: false,
      ipAddress: { disableIpTracking: true },
    },
    onAPIError: { throw: true, errorURL: consentPage },
    telemetry: { enabled: false },
    // It calls a wrong password an error. Real faults are thrown, and logged where they are caught.
    logger: { level: "error", log: (_, message) => log.debug(message) },
  };
}

function oauthPlugins(url: string): BetterAuthPlugin[] {
  const provider = mcp({
    resource: `${url}/mcp`,
    // An app stays registered when the server moves to another address.
    enforcePerClientResources: false,
    scopes,
    grantTypes,
    loginPage: consentPage,
    consentPage,
    postLogin: {
      page: consentPage,
      shouldRedirect: () => false,
      consentReferenceId: () => context().grant?.(),
    },
    allowDynamicClientRegistration: true,
    allowUnauthenticatedClientRegistration: true,
    clientRegistrationDefaultApplicationType: "infer",
    // Random tokens, kept as hashes. A JWT's signing key would lie in the data folder for any reader to use.
    disableJwtPlugin: true,
    storeTokens: { hash: hashToken },
    prefix: { opaqueAccessToken: accessTokenPrefix },
    codeExpiresIn: lifetimes.code / SECOND,
    accessTokenExpiresIn: lifetimes.accessToken / SECOND,
    refreshTokenExpiresIn: lifetimes.refreshToken / SECOND,
  });
  // This fetcher connects only to public addresses, pins the one that it checked and follows no redirect.
  return [
    provider as BetterAuthPlugin,
    cimd({ fetchClientMetadataResource, metadataProfile: "mcp-2026-07-28" }),
  ];
}
