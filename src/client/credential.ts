import { IntrayError } from "../contract/errors.ts";
import { isObject } from "../contract/json.ts";

export interface Credential {
  url: string;
  token: string;
}

/** The origin of an http or https address. */
export function originOf(url: string): string | undefined {
  return /^https?:\/\/\S+$/i.test(url) && URL.canParse(url) ? new URL(url).origin : undefined;
}

/** Checks a credential file's contents. It uses no schema, because loading one would slow every command. */
export function toCredential(written: unknown, file: string): Credential {
  const wrong = (problem: string): Error => new IntrayError("invalid_argument", `${file}: ${problem}`);
  const [address, token] = ["url", "token"].map((name) => {
    const value = isObject(written) ? written[name] : undefined;
    if (typeof value === "string" && value.trim()) return value.trim();
    throw wrong(`it has no ${name}. A credential file holds {"url": "...", "token": "..."}.`);
  }) as [string, string];
  const url = originOf(address);
  if (!url) throw wrong("url must be an address that starts with http:// or https://.");
  if (!/^[\w-]{43}$/.test(token)) throw wrong("token must be 43 letters, digits, - and _. Copy it whole.");
  return { url, token };
}
