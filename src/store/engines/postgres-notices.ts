import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { Notices } from "../notices.ts";

/** A payload must be under 8,000 bytes, and a topic is about 40. */
const topicsInPayload = 100;

export const notifications = {
  sql: "select pg_notify('intray', payload) from unnest($1::text[]) payload",
  payloads(sender: string, topics: Set<string>): string[] {
    const all = [...topics];
    return Array.from({ length: Math.ceil(all.length / topicsInPayload) }, (_, page) =>
      [sender, ...all.slice(page * topicsInPayload, (page + 1) * topicsInPayload)].join(" "),
    );
  },
};

/** Passes on other servers' notices, and reconnects for as long as it takes. Gives the way to stop. */
export async function listen(
  config: pg.ClientConfig,
  self: string,
  notices: Notices,
): Promise<() => Promise<void>> {
  let client: pg.Client;
  let stopped = false;

  async function connect(): Promise<void> {
    client = new pg.Client(config);
    client.on("error", () => {});
    client.on("notification", ({ payload = "" }) => {
      const [sender, ...topics] = payload.split(" ");
      if (sender !== self) notices.emit(topics);
    });
    await client.connect();
    await client.query("listen intray");
    client.once("end", reconnect);
  }

  async function reconnect(): Promise<void> {
    while (!stopped) {
      try {
        await connect();
        notices.emitAll();
        return;
      } catch {
        await client.end();
        await sleep(200);
      }
    }
  }

  await connect();
  return () => {
    stopped = true;
    return client.end();
  };
}
