import { EventEmitter, once } from "node:events";

/** What the clients were told, kept outside the servers. The audit holds the database to it. */
export class Ledger {
  /** Each is {task_id, revision, action} and whatever else the caller sent. */
  writes = [];
  /** What each mailbox's reader has received, by mailbox id. */
  inboxes = new Map();
  /** The ids of the messages that webhooks have brought. */
  delivered = new Set();
  faults = [];
  tally = {};
  #events = new EventEmitter();

  count(what) {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  fault = (text) => {
    this.faults.push(text);
    this.#events.emit("entry");
  };

  acknowledge(write, { duplicate }) {
    this.writes.push(write);
    if (duplicate) this.count("retries answered as duplicates");
    this.#events.emit("entry");
  }

  /** Strikes are paced by work, not time, so that they land on a busy server however slow the machine is. */
  async afterWrites(count) {
    const signal = AbortSignal.timeout(60_000);
    for (const goal = this.writes.length + count; this.writes.length < goal && this.faults.length === 0; ) {
      await once(this.#events, "entry", { signal }).catch(() => this.fault("Work stopped for a minute."));
    }
  }
}
