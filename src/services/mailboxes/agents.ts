import { LRUCache } from "lru-cache";
import { IntrayError } from "../../contract/errors.ts";
import { limits, MINUTE } from "../../contract/limits.ts";
import { announcedTables } from "../../store/commits/batch.ts";
import type { CommitQueue } from "../../store/commits/commit-queue.ts";
import { hashToken } from "../../store/encryption/vault.ts";
import {
  type CredentialHolder,
  holderOfCredential,
  holderOfToken,
  recordUse,
} from "../../store/mailboxes/credentials.ts";
import type { Store } from "../../store/store.ts";
import type { Agent } from "../calls/call.ts";
import type { Clock } from "../time/clock.ts";

/** `lastUsed` is when the credential was made, if it has never been used. */
export function hasLapsed(lastUsed: number, now: number): boolean {
  return now - lastUsed >= limits.credentialIdleLifetime;
}

/** A notice can be lost, and `admin` sends none on SQLite, yet a revoked credential must stop working within a second. */
const cachedFor = 500;

/** Finds the mailbox behind a credential. */
export class Agents {
  readonly #recent = new LRUCache<string, { at: number; agent: Promise<Agent> }>({ max: 10_000 });

  constructor(
    private readonly store: Store,
    private readonly commits: CommitQueue,
    private readonly clock: Clock,
  ) {
    for (const table of announcedTables) store.notices.on(`table:${table}`, () => this.#recent.clear());
  }

  byToken(token: string): Promise<Agent> {
    return this.#lookUp(token, () => holderOfToken(this.store, { value: hashToken(token) }));
  }

  /** For a caller that has proved, some other way, that it holds the credential. */
  byCredential(id: string): Promise<Agent> {
    // No token has a space in it, so none can hit this entry.
    return this.#lookUp(`credential ${id}`, () => holderOfCredential(this.store, { value: id }));
  }

  #lookUp(key: string, select: () => Promise<CredentialHolder[]>): Promise<Agent> {
    const at = this.clock.elapsed();
    const recent = this.#recent.get(key);
    if (recent && at - recent.at < cachedFor) return recent.agent;
    const agent = select().then(([row]) => this.#admit(row, this.clock.now()));
    this.#recent.set(key, { at, agent });
    agent.catch(() => this.#recent.delete(key));
    return agent;
  }

  #admit(row: CredentialHolder | undefined, now: number): Agent {
    if (!row || hasLapsed(row.last_used_at ?? row.created_at, now)) {
      throw new IntrayError(
        "unauthenticated",
        "This token is wrong, was revoked, or lapsed after 90 days without use. Get a new one with `intray connect`.",
      );
    }
    const agent: Agent = {
      kind: "agent",
      id: row.mailbox_id,
      accountId: row.account_id,
      credentialId: row.id,
      label: row.label,
      permissions: JSON.parse(row.permissions),
      plan: row.plan,
    };
    if (Math.abs(now - (row.last_used_at ?? 0)) >= MINUTE) {
      // The next request tries again if this fails, and reads should not fail because the disk is full.
      this.commits.transact(agent, (transaction) => recordUse(transaction, row.id, now)).catch(() => {});
    }
    return agent;
  }
}
