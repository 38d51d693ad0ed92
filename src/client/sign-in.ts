import { IntrayError } from "../contract/errors.ts";
import { type Client, clientOver } from "./methods.ts";
import { nodeTransport } from "./node-transport.ts";
import type { RetryOptions } from "./retry.ts";

export interface SignInOptions extends RetryOptions {
  url: string;
  email: string;
  password: string;
}

/** A client that acts as a person, and so can decide approvals. Never give an agent this password. */
export async function signIn({ url, email, password, ...retry }: SignInOptions): Promise<Client> {
  const { origin } = new URL(url);
  const reply = await fetch(`${origin}/api/auth/sign-in/email`, {
    method: "POST",
    headers: { origin, "content-type": "application/json" },
    body: JSON.stringify({ email, password }),
  });
  const { message } = (await reply.json()) as { message?: string };
  if (!reply.ok) throw new IntrayError("unauthenticated", `Could not sign in: ${message}.`);
  const cookies = reply.headers.getSetCookie().map((cookie) => cookie.split(";")[0]);
  return clientOver(nodeTransport(url, { origin, cookie: cookies.join("; ") }), retry);
}
