import { LRUCache } from "lru-cache";
import { IntrayError } from "../../contract/errors.ts";
import { limits, MINUTE } from "../../contract/limits.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import { hashToken } from "../../store/encryption/vault.ts";
import { statement } from "../../store/engines/statement.ts";
import type { Store } from "../../store/store.ts";
import type { Agent } from "../calls/call.ts";
import type { Clock } from "../time/clock.ts";

function selectAgent(column: "token_hash" | "credentials.id") {
  return statement(({ db }, { value }: { value: string }) =>
    db
      .selectFrom("credentials")
      .innerJoin("mailboxes", "mailboxes.id", "mailbox_id")
      .innerJoin("accounts", "accounts.id", "account_id")
      .select(["credentials.id", "credentials.created_at", "last_used_at"])
      .select(["mailbox_id", "account_id", "label", "permissions", "plan"])
      .where(column, "=", value),
  );
}

const byTokenHash = selectAgent("token_hash");
const byCredentialId = selectAgent("credentials.id");

type Row = Awaited<ReturnType<typeof byTokenHash>>[number];

/** `lastUsed` is when the credential was made, if it has never been used. */
export function hasLapsed(lastUsed: number, now: number): boolean {
  return now - lastUsed >= limits.credentialIdleLifetime;
}

/** Another server, or `admin`, may revoke a credential at any time, and that must tell within a second. */
const trustedFor = 500;

/** Finds the mailbox behind a credential. */
export class Agents {
  readonly #recent = new LRUCache<string, { at: number; agent: Promise<Agent> }>({ max: 10_000 });

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {}

  byToken(token: string): Promise<Agent> {
    return this.#find(token, () => byTokenHash(this.store, { value: hashToken(token) }));
  }

  /** For a caller that has proved, some other way, that it holds the credential. */
  byCredential(id: string): Promise<Agent> {
    // No token has a space in it, so none can hit this entry.
    return this.#find(`credential ${id}`, () => byCredentialId(this.store, { value: id }));
  }

  /** Makes a change on this server tell at once. */
  forget(): void {
    this.#recent.clear();
  }

  #find(key: string, select: () => Promise<Row[]>): Promise<Agent> {
    const at = this.clock.elapsed();
    const recent = this.#recent.get(key);
    if (recent && at - recent.at < trustedFor) return recent.agent;
    const agent = select().then(([row]) => this.#admit(row, this.clock.now()));
    this.#recent.set(key, { at, agent });
    agent.catch(() => this.#recent.delete(key));
    return agent;
  }

  #admit(row: Row | undefined, now: number): Agent {
    if (!row || hasLapsed(row.last_used_at ?? row.created_at, now)) {
      throw new IntrayError(
        "unauthenticated",
        "This token is wrong, was revoked, or lapsed after 90 days without use. Get a new one with `intray connect`.",
      );
    }
    if (Math.abs(now - (row.last_used_at ?? 0)) >= MINUTE) this.#recordUse(row, now);
    return {
      kind: "agent",
      id: row.mailbox_id,
      accountId: row.account_id,
      credentialId: row.id,
      label: row.label,
      permissions: JSON.parse(row.permissions),
      plan: row.plan,
    };
  }

  #recordUse({ id, account_id }: Row, now: number): void {
    this.store
      .write(async (transaction) => {
        await transaction.update("credentials", [{ id, last_used_at: now }]);
        await touchAccount(transaction, account_id);
      })
      // The next request tries again, and reads should not fail because the disk is full.
      .catch(() => {});
  }
}
