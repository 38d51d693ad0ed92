import { accessSync, constants, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { CredentialFile } from "../contract/operations/owner.ts";
import { mistake } from "./terminal/failure.ts";
import { toJson } from "./terminal/output.ts";

/** A token is shown only once, so find out beforehand that it can be kept. */
export function prepareCredentialFile(file: string): void {
  if (existsSync(file)) throw mistake(`${file} already exists. Choose another name, or remove it first.`);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  accessSync(dirname(file), constants.W_OK);
}

export function saveCredential(file: string, credential: CredentialFile): void {
  writeFileSync(file, `${toJson(credential)}\n`, { flag: "wx", mode: 0o600, flush: true });
}

export function isServerUrl(url: string): boolean {
  return /^https?:\/\/\S+$/i.test(url) && URL.canParse(url);
}

/** A server's address as it was typed. */
export function serverUrl(typed: string): string {
  if (isServerUrl(typed.trim())) return new URL(typed).origin;
  throw mistake(`The server's address must start with http:// or https://, which ${typed} does not.`);
}
