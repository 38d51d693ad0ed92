import { accessSync, constants, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Credential, originOf, toCredential } from "../client/credential.ts";
import type { CredentialFile } from "../contract/operations/owner.ts";
import { intrayHome } from "../worker/home.ts";
import { nameOf, readJsonFile } from "./input.ts";
import { mistake } from "./terminal/failure.ts";
import { toJson } from "./terminal/output.ts";

/** Where `connect` saves credentials. */
export const credentialFolder = intrayHome("mailboxes");

export function savedCredentials(): string[] {
  const names = existsSync(credentialFolder) ? readdirSync(credentialFolder) : [];
  return names.filter((name) => name.endsWith(".json")).map((name) => intrayHome("mailboxes", name));
}

/** There is no default file, because agents share a machine and one must never act as another by accident. */
export async function readCredential(file: string | undefined): Promise<Credential> {
  if (!file) {
    const saved = savedCredentials().join(", ");
    const advice = saved ? `You have ${saved}.` : "`intray connect` makes one.";
    throw mistake(`Name a credential file with --config or INTRAY_MAILBOX_CONFIG. ${advice}`);
  }
  return toCredential(await readJsonFile(file), nameOf(file));
}

/** A token is shown only once, so find out beforehand that it can be kept. */
export function prepareCredentialFile(file: string): void {
  if (existsSync(file)) throw mistake(`${file} already exists. Choose another name, or remove it first.`);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  accessSync(dirname(file), constants.W_OK);
}

export function saveCredential(file: string, credential: CredentialFile): void {
  writeFileSync(file, `${toJson(credential)}\n`, { flag: "wx", mode: 0o600, flush: true });
}

/** A server's address as it was typed, or copied from one of its pages. */
export function serverUrl(typed: string): string {
  const origin = originOf(typed.trim());
  if (origin) return origin;
  throw mistake(`The server's address must start with http:// or https://, which ${typed} does not.`);
}
