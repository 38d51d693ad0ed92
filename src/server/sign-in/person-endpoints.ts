import { z } from "zod";
import { IntrayError } from "../../contract/errors.ts";
import * as field from "../../contract/fields.ts";
import { parse } from "../../contract/parse.ts";
import { countAttempt } from "../../services/sign-in/attempts.ts";
import { endOtherSessions, passwordHashOf } from "../../services/sign-in/sessions.ts";
import { jsonBody } from "../http/calls.ts";
import type { Endpoint } from "./endpoints.ts";
import { isForAnotherAccount, replacingSession, sessionBegunBy, sessionInCookie } from "./sessions.ts";

const typedPassword = z.string().max(128);

const passwordSignIn = z.object({ email: field.email, password: typedPassword });
const passkeySignIn = z.object({
  response: field.anyObject.refine(({ id }) => typeof id === "string", "must be a passkey's answer"),
});
const passwordChange = z.object({ currentPassword: typedPassword, newPassword: field.password });

export const personEndpoints: Endpoint[] = [
  {
    route: "POST /sign-in/email",
    counts: "password",
    async answer({ services, request, forward }) {
      const body = parse(passwordSignIn, jsonBody(request));
      countAttempt(services, "passwordOfAccount", body.email);
      const passwordHash = (): Promise<unknown> => passwordHashOf(services, body.email);
      const before = await passwordHash();
      const response = await replacingSession(services, request.headers, () => forward({ body }));
      // Checking a password takes long enough for a reset to pass by and miss the new session.
      if ((await passwordHash()) === before) return response;
      throw new IntrayError("unauthenticated", "The password has just been changed. Use the new one.");
    },
  },
  {
    route: "GET /passkey/generate-authenticate-options",
    counts: "passkey",
    answer: ({ forward }) => forward(),
  },
  {
    route: "POST /passkey/verify-authentication",
    counts: "passkey",
    answer({ services, request, forward }) {
      const body = parse(passkeySignIn, jsonBody(request));
      return replacingSession(services, request.headers, () => forward({ body }));
    },
  },
  {
    route: "POST /sign-out",
    async answer({ services, request: { headers }, forward }) {
      const session = await sessionInCookie(services, headers);
      // The person on that page is signed out already, and whoever came after them stays signed in.
      if (session && isForAnotherAccount(headers, session)) return Response.json({ success: true });
      return replacingSession(services, headers, () => forward({ body: {} }));
    },
  },
  {
    route: "POST /change-password",
    async answer({ services, request, person, forward }) {
      const caller = await person();
      countAttempt(services, "password", caller.id);
      const body = { ...parse(passwordChange, jsonBody(request)), revokeOtherSessions: true };
      const response = await replacingSession(services, request.headers, () => forward({ body }));
      if (response.ok)
        await endOtherSessions(services, caller, sessionBegunBy(services.url, response) as string);
      return response;
    },
  },
  {
    route: "POST /revoke-other-sessions",
    // better-auth would end them by their tokens, of which we keep only hashes.
    async answer({ services, person }) {
      const caller = await person();
      await endOtherSessions(services, caller, caller.session as string);
      return Response.json({ status: true });
    },
  },
];
