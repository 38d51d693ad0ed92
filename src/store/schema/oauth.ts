import type { Table } from "./table.ts";

/** What a person granted to an app. `referenceId` is the mailbox credential that stands for the grant. */
interface Granted {
  id: string;
  clientId: string;
  userId: string;
  referenceId: string;
  createdAt: string;
}

/** `token` is a hash. */
interface Token extends Granted {
  token: string;
  expiresAt: string;
  revoked: string | null;
}

/** The tables of better-auth's OAuth provider. The types name only the columns that our own queries use. */
export interface OAuthTables {
  oauthClient: { id: string; clientId: string; name: string | null; createdAt: string };
  oauthResource: { id: string };
  oauthClientResource: { id: string };
  oauthClientAssertion: { id: string; expiresAt: string };
  oauthConsent: Granted;
  oauthRefreshToken: Token & { rotationReplayExpiresAt: string | null };
  oauthAccessToken: Token;
}

function optional(type: "text" | "integer", names: string): string {
  return names.replace(/(\w+)/g, `"$1" ${type}`);
}

const ofClient = `"clientId" text not null references "oauthClient" ("clientId") on delete cascade`;

const granted = `id text not null, ${ofClient},
  "userId" sorted_text not null references "user" on delete cascade,
  "referenceId" sorted_text not null references credentials on delete cascade,
  ${optional("text", "scopes, resources, requestedUserInfoClaims, createdAt")}`;

const token = `${granted}, token text not null unique, "expiresAt" text not null,
  ${optional("text", "sessionId, authorizationCodeId, revoked, confirmation")}`;

const grantIndexes = [{ on: `"referenceId"` }, { on: `"clientId"` }];
const tokenIndexes = [...grantIndexes, { on: `"authorizationCodeId"` }, { on: `"expiresAt"` }];

export const oauthTables: Record<keyof OAuthTables, Table> = {
  oauthClient: {
    columns: `id text not null, "clientId" text not null unique, "redirectUris" text not null,
      ${optional(
        "text",
        `clientSecret, clientDiscoveryId, subjectType, scopes, clientCredentialsScopes, userId, createdAt,
        updatedAt, name, uri, icon, contacts, tos, policy, softwareId, softwareVersion, softwareStatement,
        postLogoutRedirectUris, backchannelLogoutUri, tokenEndpointAuthMethod, applicationType, jwks,
        jwksUri, grantTypes, responseTypes, referenceId, metadata`,
      )},
      ${optional(
        "integer",
        `disabled, skipConsent, enableEndSession, backchannelLogoutSessionRequired, requirePKCE,
        dpopBoundAccessTokens`,
      )}`,
    key: ["id"],
  },
  oauthResource: {
    columns: `id text not null, identifier text not null unique, name text not null,
      ${optional("text", "signingAlgorithm, signingKeyId, allowedScopes, customClaims, metadata")},
      ${optional("integer", "accessTokenTtl, refreshTokenTtl, policyVersion")},
      ${optional("integer", "dpopBoundAccessTokensRequired, disabled")},
      ${optional("text", "createdAt, updatedAt")}`,
    key: ["id"],
  },
  oauthClientResource: {
    columns: `id text not null, ${ofClient}, "resourceId" text not null,
      ${optional("text", "metadata, createdAt")}`,
    key: ["id"],
    indexes: [{ on: `"clientId", "resourceId"`, unique: true }],
  },
  oauthClientAssertion: { columns: `id text not null, "expiresAt" text not null`, key: ["id"] },
  oauthConsent: { columns: `${granted}, "updatedAt" text`, key: ["id"], indexes: grantIndexes },
  oauthRefreshToken: {
    columns: `${token},
      ${optional("text", "rotatedAt, rotationReplayResponse, rotationReplayExpiresAt, authTime")}`,
    key: ["id"],
    indexes: tokenIndexes,
  },
  oauthAccessToken: { columns: `${token}, "refreshId" text`, key: ["id"], indexes: tokenIndexes },
};
