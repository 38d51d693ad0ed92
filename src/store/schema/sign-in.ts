import type { Table } from "./table.ts";

/** better-auth's tables, under its own column names. Times are ISO text. */
export interface SignInTables {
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
  /** `token` is a hash of the cookie's token. */
  session: { id: string; userId: string; token: string; expiresAt: string };
  verification: { id: string; identifier: string; value: string; expiresAt: string };
}

const dated = `"createdAt" text not null, "updatedAt" text not null`;
const ofUser = `"userId" sorted_text not null references "user" on delete cascade`;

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
      "ipAddress" text, "userAgent" text, ${dated}`,
    key: ["id"],
    indexes: [{ on: `"userId"` }],
  },
  verification: {
    columns: `id text not null, identifier text not null, value text not null, "expiresAt" text not null,
      ${dated}`,
    key: ["id"],
    indexes: [{ on: "identifier" }],
  },
};
