import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { SECOND } from "../../contract/limits.ts";
import { schemaVersion } from "../schema/version.ts";
import type { Notices } from "./notices.ts";
import { takePresenceLocks } from "./postgres-locks.ts";
import type { Sessions } from "./postgres-sessions.ts";

/** A payload must be under 8,000 bytes, and a topic is about 40. */
const topicsInPayload = 100;

export const notifications = {
  sql: "select pg_notify('intray', payload) from unnest($1::text[]) payload",
  payloads(sender: string, topics: string[]): string[] {
    return Array.from({ length: Math.ceil(topics.length / topicsInPayload) }, (_, page) =>
      [sender, ...topics.slice(page * topicsInPayload, (page + 1) * topicsInPayload)].join(" "),
    );
  },
};

const pingInterval = 2 * SECOND;

/** Passes on other servers' notices, and reconnects for as long as it takes. Gives the way to stop. */
export async function listen(
  sessions: Sessions,
  self: string,
  notices: Notices,
): Promise<() => Promise<void>> {
  const stopping = new AbortController();
  const { signal } = stopping;

  async function connect(): Promise<pg.Client> {
    const client = await sessions.connect(`listen intray; ${takePresenceLocks(schemaVersion)}`);
    return client.on("notification", ({ payload = "" }) => {
      const [sender, ...topics] = payload.split(" ");
      if (sender !== self) notices.emit(topics);
    });
  }

  /** A connection that only listens would never learn that a failover or a firewall had cut it off. */
  async function untilLost(client: pg.Client): Promise<void> {
    const ping = setInterval(() => client.query("").catch(() => client.end()), pingInterval);
    const end = (): Promise<void> => client.end();
    signal.addEventListener("abort", end);
    if (signal.aborted) await end();
    else await new Promise((resolve) => client.once("end", resolve));
    signal.removeEventListener("abort", end);
    clearInterval(ping);
  }

  async function keepListening(first: pg.Client): Promise<void> {
    await untilLost(first);
    while (!signal.aborted) {
      const client = await connect().catch(() => sleep(200));
      if (!client) continue;
      notices.emitAll();
      await untilLost(client);
    }
  }

  const listening = keepListening(await connect());
  return () => {
    stopping.abort();
    return listening;
  };
}
