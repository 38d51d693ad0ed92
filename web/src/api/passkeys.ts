import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Arguments, Output } from "../../../src/contract/catalogue.ts";
import { auth, beginSession } from "./auth.ts";
import { api } from "./client.ts";

type Browser = typeof import("@simplewebauthn/browser");
type RequestOptions = Parameters<Browser["startAuthentication"]>[0]["optionsJSON"];
type CreationOptions = Parameters<Browser["startRegistration"]>[0]["optionsJSON"];

/** What the browser answered, which only the server reads. */
type Answer = Record<string, unknown>;

export function usePasskeys(): UseQueryResult<Output<"list_passkeys">> {
  return useQuery({ queryKey: ["passkeys"], queryFn: () => api.listPasskeys() });
}

async function askBrowser(ask: (browser: Browser) => Promise<object>): Promise<Answer> {
  try {
    return (await ask(await import("@simplewebauthn/browser"))) as Answer;
  } catch (error) {
    // Browsers give this one name to a dismissed prompt, a time-out and having no such passkey.
    if ((error as Error).name !== "NotAllowedError") throw error;
    throw new Error("No passkey was used, so nothing changed. Try again, on a device that holds one.");
  }
}

function sign(options: unknown): Promise<Answer> {
  return askBrowser((browser) => browser.startAuthentication({ optionsJSON: options as RequestOptions }));
}

/** A passkey's signature, good for this one action. */
export async function prove(action: Arguments<"challenge_passkey">): Promise<Answer> {
  return sign((await api.challengePasskey(action)).options);
}

export async function signInWithPasskey(): Promise<void> {
  const response = await sign(await auth("/passkey/generate-authenticate-options"));
  await beginSession("/passkey/verify-authentication", { response });
}

export async function makePasskey(): Promise<Answer> {
  const options: unknown = (await api.startPasskey()).options;
  return askBrowser((browser) => browser.startRegistration({ optionsJSON: options as CreationOptions }));
}
