import { clearDrafts } from "../ui/subject.tsx";
import { actOnlyAs, fetchFromServer } from "./fetch.ts";
import { turnOffPush } from "./push.ts";
import { showSignIn } from "./queries.ts";

/** Calls the sign-in service, which has its own routes and error shape outside the catalogue. */
export async function auth<Reply = unknown>(path: string, body?: object): Promise<Reply> {
  const request = body && {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const reply = await fetchFromServer(`/api/auth${path}`, request).catch(() => {
    throw new Error("Cannot reach Intray. Check that the server is running.");
  });
  const answer = await reply.json().catch(() => undefined);
  if (reply.ok) return answer;
  throw new Error(answer?.message ?? answer?.error?.message ?? `The server answered ${reply.status}.`);
}

export async function signIn(email: string, password: string): Promise<void> {
  await beginSession("/sign-in/email", { email, password });
}

/** Only a sign-in on this page changes whose page it is, and nothing that was read for the last person stays. */
export async function beginSession(path: string, proof: object): Promise<void> {
  await auth(path, proof);
  showSignIn();
  actOnlyAs(undefined);
}

export async function signOut(): Promise<void> {
  await auth("/sign-out", {});
  clearDrafts();
  // The server has stopped sending already, so a browser that fails here does not hold up signing out.
  await turnOffPush().catch(() => {});
  // A fresh document keeps nothing of this account in memory.
  location.assign("/");
}
