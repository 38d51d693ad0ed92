import { Mutex } from "async-mutex";
import type { Ask } from "../state/journal.ts";
import { allow } from "../system/signals.ts";
import type { Job } from "../tasks/job.ts";
import { hasReply, isApproved, putAsk } from "./asks.ts";

/** A stretch of the agent's work, in which it may be held up for a decision. */
export interface Turn {
  over: AbortSignal;
  /** Ends the turn. It is there only if the agent can be resumed afterwards. */
  cancel?(): void;
}

/** An agent takes hundreds of megabytes, so only a few stay in memory for a decision. */
const mostHeld = 3;
let held = 0;

export const notTheOwner = "only this worker's owner may allow it, and the task came from someone else";

/** A task's approver is its requester's owner, who has no say over someone else's machine. */
export async function approverOwnsWorker({ worker, signal, task }: Job): Promise<boolean> {
  const { mailbox_id, peers } = await worker.connection.call(signal, (client, options) =>
    client.getMailbox({}, options),
  );
  return (
    task.requester_id === mailbox_id ||
    peers.some(({ id, same_owner }) => same_owner && id === task.requester_id)
  );
}

/** Gets decisions that an agent needs in the middle of a turn, one at a time. */
export class Approvals {
  /** Why things were turned down. Neither a prompt nor a connection has a way to say, so the next turn does. */
  readonly refusals: string[] = [];
  /** What people wrote with decisions that were passed on in the middle of a turn. */
  readonly notes: string[] = [];
  private readonly asking = new Mutex();

  constructor(
    private readonly job: Job,
    readonly currentTurn: () => Turn | undefined,
  ) {}

  refuse(what: string, reason: string): void {
    const refusal = `${what} was refused: ${reason}.`;
    if (this.refusals.includes(refusal) || this.refusals.length >= 20) return;
    this.refusals.push(refusal);
    this.job.log.add("refusal", refusal);
  }

  oneAtATime<Result>(ask: () => Promise<Result>): Promise<Result> {
    return this.asking.runExclusive(ask);
  }

  /**
   * Asks, and says whether the person approved. The ask is then the caller's to close. If the person takes
   * longer than `longestHold` this ends the turn and throws, and the conversation waits for the decision.
   */
  async decide(ask: Omit<Ask, "after" | "action">, turn: Turn, longestHold: number): Promise<boolean> {
    const { job } = this;
    turn.over.throwIfAborted();
    if (!(await approverOwnsWorker(job))) throw new Error(notTheOwner);
    turn.over.throwIfAborted();
    const asked = await putAsk(job, { ...ask, action: "request_approval" });
    turn.over.throwIfAborted();

    job.slot.end();
    const decided = job.assignment.until(() => hasReply(job), turn.over);
    held++;
    await (turn.cancel ? allow(held > mostHeld ? 0 : longestHold, decided) : decided).finally(() => held--);
    if (!hasReply(job) && !turn.over.aborted) turn.cancel?.();
    turn.over.throwIfAborted();
    await job.slot.begin(job.signal);
    turn.over.throwIfAborted();
    return isApproved(job, asked);
  }
}
