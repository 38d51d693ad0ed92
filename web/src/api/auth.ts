import { clearDrafts } from "../ui/use-draft.ts";
import { fetchFromServer } from "./fetch.ts";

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
  await auth("/sign-in/email", { email, password });
}

export async function signOut(): Promise<void> {
  await auth("/sign-out", {});
  clearDrafts();
  // A fresh document keeps nothing of this account in memory.
  location.assign("/");
}
