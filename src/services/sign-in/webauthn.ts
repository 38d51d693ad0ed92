import { hash, randomBytes } from "node:crypto";
import {
  type AuthenticationResponseJSON,
  generateAuthenticationOptions,
  generateRegistrationOptions,
  type RegistrationResponseJSON,
  verifyAuthenticationResponse,
  verifyRegistrationResponse,
} from "@simplewebauthn/server";
import { decodeClientDataJSON } from "@simplewebauthn/server/helpers";
import { IntrayError } from "../../contract/errors.ts";
import { MINUTE } from "../../contract/limits.ts";
import type { Signature } from "../../contract/task.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import { addNonce, hasNonce, passkeysOf, type StoredPasskey } from "../../store/sign-in/passkeys.ts";
import { getAccount } from "../accounts/accounts.ts";
import type { Person } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { countAttempt } from "./attempts.ts";
import { passkeyRefused, passkeySite, type Statement } from "./statements.ts";

type Json = Record<string, unknown>;

const timeout = 5 * MINUTE;
const nonceBytes = 16;

/** A challenge is a nonce and then the statement's hash, so a kept signature shows what it was for. */
function challengeOf(nonce: string, statement: Statement): Buffer<ArrayBuffer> {
  return Buffer.concat([
    Buffer.from(nonce, "base64url"),
    hash("sha256", JSON.stringify(statement), "buffer"),
  ]);
}

async function newChallenge(
  services: Services,
  person: Person,
  statement: Statement,
): Promise<Uint8Array<ArrayBuffer>> {
  countAttempt(services, "passkey", person.id);
  const nonce = randomBytes(nonceBytes).toString("base64url");
  await services.commits.submit({
    lane: laneOf(person),
    run: ({ transaction, now }) =>
      addNonce(transaction, { nonce, account_id: person.id, expires_at: now + timeout }, now),
  });
  return challengeOf(nonce, statement);
}

function descriptor({ credentialID, transports }: StoredPasskey): { id: string; transports: never[] } {
  return { id: credentialID, transports: transports.split(",").filter(Boolean) as never[] };
}

export async function creationOptions(services: Services, person: Person): Promise<Json> {
  const { store, url } = services;
  const options = await generateRegistrationOptions({
    rpName: "Intray",
    rpID: passkeySite(url).rpID,
    userName: (await getAccount(store, "id", person.id)).email,
    challenge: await newChallenge(services, person, ["register"]),
    excludeCredentials: (await passkeysOf(store, person.id)).map(descriptor),
    authenticatorSelection: { residentKey: "required", userVerification: "required" },
    timeout,
  });
  return { ...options };
}

export async function requestOptions(
  services: Services,
  person: Person,
  statement: Statement,
): Promise<Json> {
  const passkeys = await passkeysOf(services.store, person.id);
  if (passkeys.length === 0) throw new IntrayError("not_found", "You have no passkey. Add one in Settings.");
  const options = await generateAuthenticationOptions({
    rpID: passkeySite(services.url).rpID,
    challenge: await newChallenge(services, person, statement),
    allowCredentials: passkeys.map(descriptor),
    userVerification: "required",
    timeout,
  });
  return { ...options };
}

interface Expected {
  expectedChallenge: string;
  expectedOrigin: string;
  expectedRPID: string;
  requireUserVerification: true;
}

/** Runs one of the library's checks, which throw or give nothing for a bad answer, under a live nonce. */
async function check<Result>(
  { store, clock, url }: Services,
  { person, statement, answer }: { person: Person; statement: Statement; answer: Json },
  verify: (expected: Expected) => Promise<Result | undefined>,
): Promise<Result & { nonce: string }> {
  const { origin, rpID } = passkeySite(url);
  const attempt = async (): Promise<(Result & { nonce: string }) | undefined> => {
    const { challenge } = decodeClientDataJSON((answer.response as Json).clientDataJSON as string);
    const nonce = Buffer.from(challenge, "base64url").toString("base64url", 0, nonceBytes);
    const result = await verify({
      expectedChallenge: challengeOf(nonce, statement).toString("base64url"),
      expectedOrigin: origin,
      expectedRPID: rpID,
      requireUserVerification: true,
    });
    return result && { ...result, nonce };
  };
  const result = await attempt().catch(() => undefined);
  if (result && (await hasNonce(store, person.id, result.nonce, clock.now()))) return result;
  throw passkeyRefused(statement[0] === "register" ? "credential" : "assertion");
}

export type NewPasskey = Omit<StoredPasskey, "id" | "userId" | "name" | "createdAt">;

export function checkCreation(
  services: Services,
  person: Person,
  answer: Json,
): Promise<{ passkey: NewPasskey; nonce: string }> {
  const response = answer as unknown as RegistrationResponseJSON;
  return check(services, { person, statement: ["register"], answer }, async (expected) => {
    const { registrationInfo: info } = await verifyRegistrationResponse({ response, ...expected });
    if (!info) return undefined;
    const { id, publicKey, counter, transports = [] } = info.credential;
    const passkey = {
      credentialID: id,
      publicKey: Buffer.from(publicKey).toString("base64"),
      counter,
      deviceType: info.credentialDeviceType,
      backedUp: Number(info.credentialBackedUp),
      // The browser reports this and nothing has signed it, so it cannot be trusted.
      transports: transports
        .filter((name) => /^[a-z-]{1,20}$/.test(name))
        .slice(0, 10)
        .join(),
      aaguid: info.aaguid,
    };
    return { passkey };
  });
}

export interface Signed {
  signature: Signature;
  nonce: string;
}

export async function checkAssertion(
  services: Services,
  person: Person,
  statement: Statement,
  answer: Json,
): Promise<Signed> {
  const response = answer as unknown as AuthenticationResponseJSON;
  const passkey = (await passkeysOf(services.store, person.id)).find((own) => own.credentialID === answer.id);
  if (!passkey) throw passkeyRefused("assertion");
  const publicKey = Buffer.from(passkey.publicKey, "base64");
  return check(services, { person, statement, answer }, async (expected) => {
    // No counter: the nonce already stops a replay, and answers may arrive out of order.
    const credential = { id: passkey.credentialID, publicKey, counter: 0 };
    const { verified } = await verifyAuthenticationResponse({ response, credential, ...expected });
    const signature = {
      passkey_id: passkey.id,
      public_key: publicKey.toString("base64url"),
      authenticator_data: response.response.authenticatorData,
      client_data_json: response.response.clientDataJSON,
      signature: response.response.signature,
    };
    return verified ? { signature } : undefined;
  });
}
