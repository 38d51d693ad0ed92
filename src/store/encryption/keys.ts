import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { StartError } from "../../contract/errors.ts";
import { readText } from "../../contract/json.ts";
import { replaceFile, sync } from "../../disk.ts";
import type { Transaction } from "../engines/engine.ts";
import { readMeta, writeMeta } from "../meta.ts";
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

/** Where a rotation puts the new key until the database has committed to it. */
export function nextKeyFile(data: string): string {
  return `${ownKeyFile(data)}.next`;
}

/** Retired keys are among them, since they still open earlier backups. */
export function keyFiles({ data, keyFile }: KeySource): string[] {
  const beside = existsSync(ownKeyFile(data)) ? readdirSync(data).map((name) => join(data, name)) : [];
  return [keyFile || ownKeyFile(data), ...beside.filter((file) => file.startsWith(`${ownKeyFile(data)}.`))];
}

export function suppliesKey({ key, keyFile }: KeySource): boolean {
  return Boolean(key || keyFile);
}

/** Opens the stored keyring, or makes one for a new database. It never makes a key over existing data. */
export async function unlockKeyring(transaction: Transaction, source: KeySource): Promise<Keyring> {
  const { data } = source;
  const found = findKey(source);
  if ((await readMeta(transaction, "keyring")) === undefined) {
    const keyring = { contentKeys: [newKey()], hashKey: newKey() };
    await saveKeyring(transaction, keyring, found?.key ?? writeKeyFile(ownKeyFile(data), newKey()));
    return keyring;
  }
  const keyring =
    (found && (await openKeyring(transaction, found.key))) ?? (await finishRotation(transaction, source));
  if (keyring) return keyring;
  throw new StartError(
    found
      ? `The key in ${found.origin} is not the one that this data was encrypted with.`
      : `This data is encrypted, and its key is missing: there is no ${ownKeyFile(data)}. ` +
          "Put that file back, or set INTRAY_KEY or INTRAY_KEY_FILE.",
  );
}

/** Undefined if this is not its key. */
export async function openKeyring(transaction: Transaction, key: string): Promise<Keyring | undefined> {
  const wrapped = Buffer.from((await readMeta(transaction, "keyring")) ?? "", "base64");
  try {
    return wrapperOf(key).open(keyringPlace, wrapped);
  } catch {
    return undefined;
  }
}

/** A rotation may have been cut short after its commit, with the new key not yet in its place. */
async function finishRotation(transaction: Transaction, source: KeySource): Promise<Keyring | undefined> {
  const file = nextKeyFile(source.data);
  if (suppliesKey(source) || !existsSync(file)) return undefined;
  const keyring = await openKeyring(transaction, readKeyFile(file).key);
  if (keyring) adoptNextKey(source.data);
  return keyring;
}

/** The old key is set aside, not destroyed: earlier backups and copies may need it. */
export function adoptNextKey(data: string): void {
  const file = ownKeyFile(data);
  if (existsSync(file)) renameSync(file, `${file}.retired-${new Date().toISOString().replace(/\W/g, "")}`);
  renameSync(nextKeyFile(data), file);
  sync(data);
}

export function saveKeyring(transaction: Transaction, keyring: Keyring, key: string): Promise<void> {
  const wrapped = wrapperOf(key).seal(keyringPlace, keyring);
  return writeMeta(transaction, "keyring", Buffer.from(wrapped).toString("base64"));
}

/** The key must be whole and on disk before any data that needs it is. */
export function writeKeyFile(file: string, key: string): string {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, `${key}\n`);
  return key;
}

interface FoundKey {
  key: string;
  origin: string;
}

export function findKey({ data, key, keyFile }: KeySource): FoundKey | undefined {
  if (key && keyFile) throw new StartError("Set INTRAY_KEY or INTRAY_KEY_FILE, not both.");
  if (key) return checked(key, "INTRAY_KEY");
  const file = keyFile || ownKeyFile(data);
  if (existsSync(file)) return readKeyFile(file);
  if (keyFile) throw new StartError(`INTRAY_KEY_FILE names ${keyFile}, which does not exist.`);
  return undefined;
}

function readKeyFile(file: string): FoundKey {
  return checked(readText(readFileSync(file), file), file);
}

function checked(text: string, origin: string): FoundKey {
  const key = text.trim();
  if (/^[\w+/-]{43}=?$/.test(key)) return { key, origin };
  throw new StartError(`${origin} must hold 32 bytes in base64, as \`openssl rand -base64 32\` prints them.`);
}

function wrapperOf(key: string): Vault {
  return new Vault({ contentKeys: [key], hashKey: key });
}
