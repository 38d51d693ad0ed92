import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Mutex } from "async-mutex";
import { isFinished, type Task } from "../../client/index.ts";
import type { Arguments } from "../../contract/catalogue.ts";
import { limits, SECOND } from "../../contract/limits.ts";
import { type Connection, isRefusal, type Send } from "../connection.ts";

export type Update = Omit<Arguments<"update_task">, "task_id" | "revision" | "request_key" | "attempt">;

const sideStepRounds = 3;

/** The worker's hold on one attempt at a task: it follows the task, renews the lease and writes to it. */
export class Assignment extends EventEmitter<{ change: [] }> {
  /** Set once the server no longer shows the task to this mailbox. */
  private vanished = false;
  private readonly writing = new Mutex();
  private readonly released = new AbortController();

  constructor(
    private readonly connection: Connection,
    public task: Task,
    private readonly attempt: number,
    /** What every write tells the server besides, such as the usage so far. */
    private readonly report: () => Partial<Update>,
  ) {
    super();
  }

  /** Why nothing more can be written for this attempt; undefined while it is still ours. */
  get loss(): string | undefined {
    if (this.vanished) return "the task was deleted";
    if (this.task.attempt !== this.attempt) return "the task had gone on to another attempt";
    return isFinished(this.task.status) ? `the task was already ${this.task.status}` : undefined;
  }

  /** Follows the task and renews its lease until `release`. */
  async hold(leaseSeconds: number): Promise<void> {
    await Promise.all([this.follow(), this.renewEvery((leaseSeconds * SECOND) / 3)]).catch((error) => {
      if (!this.released.signal.aborted) throw error;
    });
  }

  /** Also ends every call that is still waiting for the server. */
  release(): void {
    this.released.abort();
  }

  get isReleased(): boolean {
    return this.released.signal.aborted;
  }

  call<Reply>(send: Send<Reply>): Promise<Reply> {
    return this.connection.call(this.released.signal, send);
  }

  /**
   * For a call that the task can do without, such as an upload. It outlasts an outage like any other, but
   * is given up if it keeps failing while the server answers other calls.
   */
  async sideStep<Reply>(send: Send<Reply>): Promise<Reply> {
    for (let round = 1; ; round++) {
      try {
        return await this.connection.call(this.released.signal, send, 1);
      } catch (error) {
        if (!isRefusal(error, "unavailable", "rate_limited", "internal") || round === sideStepRounds)
          throw error;
        await this.read();
      }
    }
  }

  async until(holds: (task: Task) => boolean, signal: AbortSignal): Promise<void> {
    while (!holds(this.task)) await once(this, "change", { signal });
  }

  /** Writes in order, each on top of whatever others did to the task meanwhile, as long as it `stillHolds`. */
  write(update: Update, stillHolds = (): boolean => true): Promise<void> {
    return this.writing.runExclusive(async () => {
      while (stillHolds()) {
        const { task_id, revision } = this.task;
        const sent = {
          ...this.report(),
          ...update,
          task_id,
          revision,
          attempt: this.attempt,
          request_key: randomUUID(),
        };
        try {
          return this.see(await this.call((client, options) => client.updateTask(sent, options)));
        } catch (error) {
          if (isRefusal(error)) await this.read();
          if (this.vanished || !isRefusal(error, "task_revision_conflict")) throw error;
        }
      }
    });
  }

  /** Resolves once every write so far has been answered. */
  idle(): Promise<void> {
    return this.writing.runExclusive(() => {});
  }

  /** This also ends an interruption. A refusal means that the task has moved on, which `follow` sees. */
  async renew(): Promise<void> {
    const lease = { task_id: this.task.task_id, attempt: this.attempt };
    try {
      this.see(await this.call((client, options) => client.renewLease(lease, options)));
    } catch (error) {
      if (!isRefusal(error)) throw error;
    }
  }

  private async renewEvery(interval: number): Promise<void> {
    while (!this.loss) {
      await sleep(interval, undefined, { signal: this.released.signal });
      // The lease's clock stands still while a person or the requester has the next move.
      if (!this.task.status.startsWith("awaiting_")) await this.renew();
    }
  }

  private async follow(): Promise<void> {
    while (!this.loss)
      await this.read({ after_revision: this.task.revision, wait_seconds: limits.waitSeconds });
  }

  private async read(wait = {}): Promise<void> {
    const { task_id } = this.task;
    try {
      this.see(await this.call((client, options) => client.getTask({ task_id, ...wait }, options)));
    } catch (error) {
      if (!isRefusal(error, "task_not_found")) throw error;
      this.vanished = true;
      this.emit("change");
    }
  }

  private see(task: Task): void {
    if (task.revision < this.task.revision) return;
    this.task = task;
    this.emit("change");
  }
}
