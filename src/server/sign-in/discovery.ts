import type { FastifyInstance } from "fastify";
import { isLoopback } from "../../contract/loopback.ts";
import type { Services } from "../../services/services.ts";

export const authPath = "/api/auth";
export const consentPage = "/consent";

/** Every grant has both: the whole of one mailbox, for longer than the owner's own sign-in. */
export const scopes = ["mailbox", "offline_access"];

export const grantTypes = ["authorization_code" as const, "refresh_token" as const];

const resourceMetadataPath = "/.well-known/oauth-protected-resource";
const serverMetadataPath = "/.well-known/oauth-authorization-server";

/** OAuth 2.1 needs HTTPS, except on loopback. */
export function offersOAuth(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" || isLoopback(hostname);
}

export function challengeFor(url: string): string {
  return offersOAuth(url)
    ? `Bearer resource_metadata="${url}${resourceMetadataPath}/mcp", scope="${scopes[0]}"`
    : "Bearer";
}

/** RFC 9728. */
function resourceMetadata(url: string): object {
  return {
    resource: `${url}/mcp`,
    resource_name: "Intray",
    authorization_servers: [url + authPath],
    bearer_methods_supported: ["header"],
    scopes_supported: [scopes[0]],
  };
}

/** RFC 8414. better-auth's own document would also promise endpoints that we keep closed. */
function serverMetadata(url: string): object {
  const issuer = url + authPath;
  const methods = ["none", "client_secret_basic", "client_secret_post", "private_key_jwt"];
  const algorithms = ["RS256", "PS256", "ES256", "EdDSA"];
  return {
    issuer,
    authorization_endpoint: `${issuer}/oauth2/authorize`,
    token_endpoint: `${issuer}/oauth2/token`,
    registration_endpoint: `${issuer}/oauth2/register`,
    revocation_endpoint: `${issuer}/oauth2/revoke`,
    scopes_supported: scopes,
    response_types_supported: ["code"],
    response_modes_supported: ["query"],
    grant_types_supported: grantTypes,
    code_challenge_methods_supported: ["S256"],
    token_endpoint_auth_methods_supported: methods,
    token_endpoint_auth_signing_alg_values_supported: algorithms,
    revocation_endpoint_auth_methods_supported: methods,
    revocation_endpoint_auth_signing_alg_values_supported: algorithms,
    authorization_response_iss_parameter_supported: true,
    client_id_metadata_document_supported: true,
  };
}

/** Each document is also at the bare path, where older clients look. */
export function addDiscovery(app: FastifyInstance, services: Services): void {
  for (const path of [`${resourceMetadataPath}/mcp`, resourceMetadataPath]) {
    app.get(path, async () => resourceMetadata(services.url));
  }
  for (const path of [serverMetadataPath + authPath, serverMetadataPath]) {
    app.get(path, async () => serverMetadata(services.url));
  }
}
