import {
  createCipheriv,
  createDecipheriv,
  createSecretKey,
  hash,
  type KeyObject,
  randomBytes,
  randomFillSync,
} from "node:crypto";
import type { TableName } from "../schema/index.ts";

/** The keys that protect stored content, in base64. It is itself stored sealed under the operator's key. */
export interface Keyring {
  /** A key's id is its place here. The last one seals; a retired one is null. */
  contentKeys: (string | null)[];
  /** Keys the fingerprints of requests. */
  hashKey: string;
}

export function newKey(): string {
  return randomBytes(32).toString("base64");
}

/** 43 base64url characters. */
export function newToken(): string {
  return randomBytes(32).toString("base64url");
}

/** Tokens are random and long, so a plain hash is enough to keep a reader of the database from using them. */
export function hashToken(token: string): string {
  return hash("sha256", token, "base64url");
}

/** Where a sealed value lives: its table and its row's key. It will not open anywhere else. */
export type Place = [table: TableName, ...key: (string | number)[]];

/** A stored row that cannot be opened: its bytes have changed, or its key is not in the keyring. */
export class DamagedRow extends Error {
  override readonly name = "DamagedRow";
  readonly table: TableName;
  readonly key: (string | number)[];

  constructor([table, ...key]: Place, cause?: unknown) {
    super(`The row ${key.join(":")} of ${table} is damaged and cannot be opened.`, { cause });
    this.table = table;
    this.key = key;
  }
}

/** Stands in for a text whose row is damaged. */
export const damagedText = "[This text is damaged in the server's database, and cannot be read.]";

const [idBytes, nonceBytes, tagBytes] = [1, 12, 16];
const headerBytes = idBytes + nonceBytes;

/** AES-256-GCM. A sealed value is the key's id, the nonce, the ciphertext and the tag. */
export class Vault {
  readonly #contentKeys: (KeyObject | undefined)[];
  readonly #hashKey: string;
  /** The nonce is 64 random bits and a counter, which is safe for far more writes than random nonces are. */
  readonly #header = Buffer.alloc(headerBytes);
  #counter = 0;
  /** Told of every row that fails to open, each time that it does. */
  onDamage?: (row: DamagedRow) => void;

  constructor({ contentKeys, hashKey }: Keyring) {
    this.#contentKeys = contentKeys.map((key) => (key ? createSecretKey(key, "base64") : undefined));
    this.#hashKey = hashKey;
    this.#header[0] = contentKeys.length - 1;
  }

  sealBytes(place: Place, plain: Uint8Array | string): Uint8Array {
    const header = this.#header;
    if (this.#counter === 0) randomFillSync(header, idBytes, 8);
    header.writeUInt32BE(this.#counter, idBytes + 8);
    this.#counter = (this.#counter + 1) >>> 0;

    const cipher = createCipheriv(
      "aes-256-gcm",
      this.#contentKeys.at(-1) as KeyObject,
      header.subarray(idBytes),
    );
    cipher.setAAD(Buffer.from(place.join(":")));
    return Buffer.concat([header, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  openBytes(place: Place, sealed: Uint8Array): Buffer {
    try {
      const key = this.#contentKeys[sealed[0] as number];
      if (!key) throw new Error("It names a key that this server does not have.");
      const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(idBytes, headerBytes));
      decipher.setAAD(Buffer.from(place.join(":"))).setAuthTag(sealed.subarray(-tagBytes));
      const plain = decipher.update(sealed.subarray(headerBytes, -tagBytes));
      decipher.final();
      return plain;
    } catch (cause) {
      const damaged = new DamagedRow(place, cause);
      this.onDamage?.(damaged);
      throw damaged;
    }
  }

  /** As JSON, which keeps any string intact, even one with a NUL or half a surrogate pair. */
  seal(place: Place, value: unknown): Uint8Array {
    return this.sealBytes(place, JSON.stringify(value));
  }

  open<Value>(place: Place, sealed: Uint8Array): Value {
    return JSON.parse(this.openBytes(place, sealed).toString());
  }

  /** Undefined for a damaged row, so that a reader of many rows can go on with the others. */
  tryOpen<Value>(place: Place, sealed: Uint8Array): Value | undefined {
    try {
      return this.open(place, sealed);
    } catch (error) {
      if (error instanceof DamagedRow) return undefined;
      throw error;
    }
  }

  /** Lets equal texts be found and compared, without letting a reader of the database test guesses. */
  fingerprint(text: string): string {
    // Half of the hash is dropped, so it cannot be extended. An HMAC would cost four times as much.
    return hash("sha256", this.#hashKey + text, "base64url").slice(0, 22);
  }
}
