import { accessSync, constants, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { CredentialFile } from "../contract/operations/owner.ts";
import { intrayHome } from "./flags.ts";
import { nameOf, readJsonFile } from "./input.ts";
import { mistake } from "./terminal/failure.ts";
import { toJson } from "./terminal/output.ts";

export type Credential = Pick<CredentialFile, "url" | "token">;

/** Where `connect` saves credentials. */
export const credentialFolder = intrayHome("mailboxes");

export function savedCredentials(): string[] {
  const names = existsSync(credentialFolder) ? readdirSync(credentialFolder) : [];
  return names.filter((name) => name.endsWith(".json")).map((name) => intrayHome("mailboxes", name));
}

/** No file is the default: agents share a machine, and one must never act as another by accident. */
export async function readCredential(file: string | undefined): Promise<Credential> {
  if (!file) {
    const saved = savedCredentials().join(", ");
    const advice = saved ? `You have ${saved}.` : "`intray connect` makes one.";
    throw mistake(`Name a credential file with --config or INTRAY_MAILBOX_CONFIG. ${advice}`);
  }
  const written = await readJsonFile(file);
  const text = (name: string): string => (typeof written[name] === "string" ? written[name].trim() : "");
  const [url, token] = [text("url"), text("token")];
  const wrong = (problem: string): Error => mistake(`${nameOf(file)}: ${problem}`);
  if (!url || !token) {
    throw wrong(
      `it has no ${url ? "token" : "url"}. A credential file holds {"url": "...", "token": "..."}.`,
    );
  }
  if (!isServerUrl(url)) throw wrong("url must be an address that starts with http:// or https://.");
  if (!/^[\w-]{43}$/.test(token)) throw wrong("token must be 43 letters, digits, - and _. Copy it whole.");
  return { url: new URL(url).origin, token };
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

function isServerUrl(url: string): boolean {
  return /^https?:\/\/\S+$/i.test(url) && URL.canParse(url);
}

/** A server's address as it was typed, or copied from one of its pages. */
export function serverUrl(typed: string): string {
  if (isServerUrl(typed.trim())) return new URL(typed).origin;
  throw mistake(`The server's address must start with http:// or https://, which ${typed} does not.`);
}
