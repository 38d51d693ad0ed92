import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { readText } from "../contract/json.ts";
import { StartError, type Transaction } from "./engine.ts";
import { readMeta, writeMeta } from "./meta.ts";
import { type Keyring, newKey, type Place, Vault } from "./vault.ts";

export interface KeySource {
  /** The folder that holds `intray.key`, unless the operator supplies the key. */
  data: string;
  /** 32 bytes in base64. */
  key?: string;
  keyFile?: string;
}

const keyringPlace: Place = ["meta", "keyring"];

export function ownKeyFile(data: string): string {
  return join(data, "intray.key");
}

/** Opens the stored keyring, or makes one for a new database. It never makes a key over existing data. */
export async function unlockKeyring(transaction: Transaction, source: KeySource): Promise<Keyring> {
  const wrapped = await readMeta(transaction, "keyring");
  const found = findKey(source);
  if (wrapped === undefined) {
    const keyring = { contentKeys: [newKey()], hashKey: newKey() };
    await saveKeyring(transaction, keyring, found?.key ?? writeKeyFile(ownKeyFile(source.data), newKey()));
    return keyring;
  }
  if (!found) {
    throw new StartError(
      `This data is encrypted, and its key is missing: there is no ${ownKeyFile(source.data)}. ` +
        "Put that file back, or set INTRAY_KEY or INTRAY_KEY_FILE.",
    );
  }
  try {
    return wrapperOf(found.key).open(keyringPlace, Buffer.from(wrapped, "base64"));
  } catch {
    throw new StartError(`The key in ${found.origin} is not the one that this data was encrypted with.`);
  }
}

export function saveKeyring(transaction: Transaction, keyring: Keyring, key: string): Promise<void> {
  const wrapped = wrapperOf(key).seal(keyringPlace, keyring);
  return writeMeta(transaction, "keyring", Buffer.from(wrapped).toString("base64"));
}

/** The key must be whole and on disk before any data that needs it is. */
export function writeKeyFile(file: string, key: string): string {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.partial`, `${key}\n`, { mode: 0o600, flush: true });
  renameSync(`${file}.partial`, file);
  if (process.platform !== "win32") {
    const folder = openSync(dirname(file), "r");
    fsyncSync(folder);
    closeSync(folder);
  }
  return key;
}

export function findKey({ data, key, keyFile }: KeySource): { key: string; origin: string } | undefined {
  if (key && keyFile) throw new StartError("Set INTRAY_KEY or INTRAY_KEY_FILE, not both.");
  if (key) return checked(key, "INTRAY_KEY");
  const file = keyFile || ownKeyFile(data);
  if (existsSync(file)) return checked(readText(readFileSync(file), file), file);
  if (keyFile) throw new StartError(`INTRAY_KEY_FILE names ${keyFile}, which does not exist.`);
  return undefined;
}

function checked(text: string, origin: string): { key: string; origin: string } {
  const key = text.trim();
  if (/^[\w+/-]{43}=?$/.test(key)) return { key, origin };
  throw new StartError(`${origin} must hold 32 bytes in base64, as \`openssl rand -base64 32\` prints them.`);
}

function wrapperOf(key: string): Vault {
  return new Vault({ contentKeys: [key], hashKey: key });
}
