import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import * as field from "../../contract/fields.ts";
import { parse } from "../../contract/parse.ts";
import { endDeadConnectors, grantMailbox } from "../../services/sign-in/connectors.ts";
import { jsonBody } from "../http/calls.ts";
import { consentPage, scopes } from "./discovery.ts";
import type { Endpoint, Exchange } from "./endpoints.ts";

/** What an app may say of itself. Addresses that we would have to fetch or call are left out. */
const registration = [
  "client_name",
  "redirect_uris",
  "token_endpoint_auth_method",
  "grant_types",
  "response_types",
  "application_type",
  "jwks",
];

const authorization = [
  "client_id",
  "redirect_uri",
  "response_type",
  "state",
  "code_challenge",
  "code_challenge_method",
  "resource",
];

const consent = z.object({ accept: z.boolean(), mailbox_id: field.id.optional(), oauth_query: z.string() });

function queryOf({ url }: FastifyRequest, names: string[]): URLSearchParams {
  const sent = new URL(url, "http://localhost").searchParams;
  return new URLSearchParams([...sent].filter(([name]) => names.includes(name)));
}

async function authorize({ services, request, forward }: Exchange): Promise<Response> {
  const query = queryOf(request, authorization);
  // Whatever the app asks for, there is one kind of grant, and a person picks its mailbox each time.
  query.set("scope", scopes.join(" "));
  query.set("prompt", "consent");
  const response = await forward({ query });
  if (response.status < 400) return response;
  // A person's browser made this request, so it gets a page and not JSON.
  const { error = "server_error", error_description = "" } = (await response.json()) as Record<
    string,
    string
  >;
  const refusal = new URLSearchParams({ error, error_description });
  return Response.redirect(`${services.url}${consentPage}?${refusal}`, 302);
}

async function decideConsent({ services, request, person, forward }: Exchange): Promise<Response> {
  const owner = await person();
  const { mailbox_id: mailboxId, ...body } = parse(consent, jsonBody(request));
  if (body.accept && !mailboxId) throw invalidArgument("mailbox_id", "is required. Pick one mailbox.");
  const asked = new URLSearchParams(body.oauth_query);
  let credentialId: Promise<string> | undefined;
  // better-auth calls this, more than once, after it has checked the query's signature.
  const grant = (): Promise<string> => {
    credentialId ??= grantMailbox(services, owner, {
      mailboxId: mailboxId as string,
      clientId: asked.get("client_id") as string,
      redirectUri: asked.get("redirect_uri") as string,
    });
    return credentialId;
  };
  const response = await forward({ body, grant });
  if (response.status !== 400) return response;
  throw new IntrayError(
    "invalid_argument",
    "This request is out of date or was altered. Start again from the app.",
  );
}

/** The two calls that an app makes with its own credentials, and that may end a grant. */
async function exchangeOrRevoke({ services, request, forward }: Exchange): Promise<Response> {
  const body = new URLSearchParams(String(request.body ?? ""));
  // A narrower scope would cost the app its next refresh token, and there is nothing to narrow.
  body.delete("scope");
  const response = await forward({ body, headers: { authorization: request.headers.authorization } });
  await endDeadConnectors(services);
  return response;
}

export const oauthEndpoints: Endpoint[] = [
  {
    route: "POST /oauth2/register",
    counts: "registration",
    answer({ request, forward }) {
      const sent = Object.entries(parse(field.anyObject, jsonBody(request)));
      const body = Object.fromEntries(
        sent.filter(([name, value]) => registration.includes(name) && value !== null),
      );
      return forward({ body, headers: {} });
    },
  },
  { route: "GET /oauth2/authorize", counts: "oauth", answer: authorize },
  {
    route: "GET /oauth2/public-client",
    counts: "oauth",
    answer: ({ request, forward }) => forward({ query: queryOf(request, ["client_id"]) }),
  },
  { route: "POST /oauth2/consent", counts: "oauth", answer: decideConsent },
  { route: "POST /oauth2/token", counts: "oauth", answer: exchangeOrRevoke },
  { route: "POST /oauth2/revoke", counts: "oauth", answer: exchangeOrRevoke },
];
