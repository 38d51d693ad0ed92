import { z } from "zod";
import { IntrayError } from "../../contract/errors.ts";
import * as field from "../../contract/fields.ts";
import { parse } from "../../contract/parse.ts";
import { spendTry } from "../../services/sign-in/tries.ts";
import { endOtherSessions, readPasswordHash } from "../../store/sessions.ts";
import { jsonBody } from "../http/calls.ts";
import type { Endpoint } from "./endpoints.ts";
import { sessionHash } from "./sessions.ts";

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
      spendTry(services, "passwordOfAccount", body.email);
      const passwordHash = (): Promise<unknown> => readPasswordHash(services.store, "email", body.email);
      const before = await passwordHash();
      const response = await forward({ body });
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
    answer: ({ request, forward }) => forward({ body: parse(passkeySignIn, jsonBody(request)) }),
  },
  { route: "POST /sign-out", answer: ({ forward }) => forward({ body: {} }) },
  {
    route: "POST /change-password",
    async answer({ services, request, person, forward }) {
      spendTry(services, "password", (await person()).id);
      return forward({ body: { ...parse(passwordChange, jsonBody(request)), revokeOtherSessions: true } });
    },
  },
  {
    route: "POST /revoke-other-sessions",
    // better-auth would end them by their tokens, of which we keep only hashes.
    async answer({ services: { store, url }, request, person }) {
      const { id } = await person();
      const own = sessionHash(url, request.headers.cookie as string) as string;
      await store.write((transaction) => endOtherSessions(transaction, id, own));
      return Response.json({ status: true });
    },
  },
];
