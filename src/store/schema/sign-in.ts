import { type OAuthTables, oauthTables } from "./oauth.ts";
import type { Table } from "./table.ts";

/** Columns in camel case are better-auth's, and hold times as ISO text. */
export interface SignInTables extends OAuthTables {
  /** Shares its id with `accounts`. */
  user: {
    id: string;
    name: string;
    email: string;
    emailVerified: number;
    image: string | null;
    createdAt: string;
    updatedAt: string;
  };
  /** One way to sign in, such as a password. */
  sign_in_methods: {
    id: string;
    userId: string;
    accountId: string;
    providerId: string;
    password: string | null;
    createdAt: string;
    updatedAt: string;
  };
  /** `token` is a hash of the cookie's token, and `browser_key` of the key that must come with it. */
  session: { id: string; userId: string; token: string; expiresAt: string; browser_key: string | null };
  verification: { id: string; identifier: string; value: string; expiresAt: string };
  passkey: {
    id: string;
    userId: string;
    name: string;
    credentialID: string;
    /** COSE, in base64. */
    publicKey: string;
    counter: number;
    deviceType: string;
    backedUp: number;
    transports: string;
    aaguid: string;
    createdAt: string;
  };
  /** The accounts that need a passkey for every decision. */
  passkey_rules: { account_id: string };
  /** The random half of each challenge that a passkey may still answer. */
  passkey_nonces: { nonce: string; account_id: string; expires_at: number };
  /** A run of `intray connect`. `mailbox_id` is set once a person has confirmed it. */
  connections: {
    secret_hash: string;
    code_hash: string;
    name: string;
    status: "pending" | "declined" | "confirmed" | "connected";
    mailbox_id: string | null;
    expires_at: number;
  };
}

const dated = `"createdAt" text not null, "updatedAt" text not null`;
const ofUser = `"userId" sorted_text not null references "user" on delete cascade`;
const ofAccount = "account_id sorted_text not null references accounts on delete cascade";

export const signInTables: Record<keyof SignInTables, Table> = {
  user: {
    columns: `id sorted_text not null references accounts on delete cascade, name text not null,
      email text not null unique, "emailVerified" integer not null, image text, ${dated}`,
    key: ["id"],
  },
  sign_in_methods: {
    columns: `id text not null, ${ofUser}, "accountId" text not null, "providerId" text not null,
      password text, ${dated}`,
    key: ["id"],
    indexes: [{ on: `"userId"` }],
  },
  session: {
    columns: `id text not null, ${ofUser}, token text not null unique, "expiresAt" text not null,
      "ipAddress" text, "userAgent" text, browser_key text, ${dated}`,
    key: ["id"],
    indexes: [{ on: `"userId"` }],
  },
  verification: {
    columns: `id text not null, identifier text not null, value text not null, "expiresAt" text not null,
      ${dated}`,
    key: ["id"],
    indexes: [{ on: "identifier" }],
  },
  passkey: {
    columns: `id sorted_text not null, ${ofUser}, name text not null, "credentialID" text not null unique,
      "publicKey" text not null, counter bigint not null, "deviceType" text not null,
      "backedUp" integer not null, transports text not null, aaguid text not null, "createdAt" text not null`,
    key: ["id"],
    indexes: [{ on: `"userId"` }],
  },
  passkey_rules: { columns: ofAccount, key: ["account_id"], narrow: true },
  passkey_nonces: {
    columns: `nonce text not null, ${ofAccount}, expires_at bigint not null`,
    key: ["nonce"],
  },
  connections: {
    columns: `secret_hash text not null, code_hash text not null unique, name text not null,
      status text not null, mailbox_id sorted_text references mailboxes on delete cascade,
      expires_at bigint not null`,
    key: ["secret_hash"],
    indexes: [{ on: "expires_at" }],
  },
  ...oauthTables,
};
