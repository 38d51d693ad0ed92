import { Mutex } from "async-mutex";
import { MINUTE } from "../../contract/limits.ts";
import type { Permission } from "../acp/session.ts";
import type { ToolCall } from "../acp/transcript.ts";
import type { Confinement, Profile } from "../agents/profile.ts";
import { allow } from "../system/signals.ts";
import { tail } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { closeAsk, hasReply, isApproved, putAsk } from "./asks.ts";
import { judge } from "./ceiling.ts";
import { proposalFor } from "./proposal.ts";

/** An agent takes hundreds of megabytes, so only a few stay in memory for a decision, and not for long. */
const mostHeld = 3;
const longestHold = 10 * MINUTE;
let held = 0;

/** Answers an agent's own permission prompts: by the sandbox, or under `ask` by a person's decision. */
export class Permissions {
  /** Why prompts were turned down. The protocol has no way to say, so the next turn does. */
  readonly refusals: string[] = [];
  /** What people wrote with approvals that were passed on in the middle of a turn. */
  readonly notes: string[] = [];
  /** A proposal that was approved after its prompt was gone. The same prompt may use it, once. */
  granted?: string;
  private readonly asking = new Mutex();

  constructor(
    private readonly job: Job,
    private readonly profile: Profile,
    private readonly confinement: Confinement,
  ) {}

  async answer(call: ToolCall, turn: AbortSignal, canResume: boolean): Promise<Permission> {
    const { sandbox, folder } = this.confinement;
    const verdict = judge(call, this.confinement, this.profile.hasSandbox);
    if (this.job.entry.outcome) return "reject_once";
    if (verdict === "within") return "allow_once";
    if (verdict === "never") return this.refuse(call, "this worker never allows that");
    if (sandbox !== "ask")
      return this.refuse(call, `it goes beyond the ${sandbox} sandbox, which no approval lifts`);
    const proposal = proposalFor(call, folder);
    if (!proposal) return this.refuse(call, "it is too large to show to a person whole. Take smaller steps");

    return this.asking.runExclusive(async () => {
      try {
        turn.throwIfAborted();
        if (this.granted === proposal && !this.job.entry.ask) {
          this.granted = undefined;
          return "allow_once";
        }
        if (await this.approverOwnsWorker()) return await this.ask(proposal, turn, canResume);
        return this.refuse(
          call,
          "only this worker's owner may allow it, and the task came from someone else",
        );
      } catch (error) {
        return turn.aborted || this.job.signal.aborted
          ? "cancel"
          : this.refuse(call, (error as Error).message);
      }
    });
  }

  /** A task's approver is its requester's owner, who has no say over someone else's machine. */
  private async approverOwnsWorker(): Promise<boolean> {
    const { assignment, task } = this.job;
    const { mailbox_id, peers } = await assignment.call((client, options) => client.getMailbox({}, options));
    return (
      task.requester_id === mailbox_id ||
      peers.some(({ id, same_owner }) => same_owner && id === task.requester_id)
    );
  }

  private async ask(note: string, turn: AbortSignal, canResume: boolean): Promise<Permission> {
    const { job } = this;
    await putAsk(job, { action: "request_approval", note, forAction: true });
    const { ask } = job.entry;
    turn.throwIfAborted();
    job.slot.end();
    const decided = job.assignment.until(() => hasReply(job), turn);
    held++;
    await (canResume ? allow(held > mostHeld ? 0 : longestHold, decided) : decided).finally(() => held--);
    turn.throwIfAborted();
    // Ending the turn lets the agent's process go. It is resumed once there is a decision.
    if (!hasReply(job)) return "cancel";

    await job.slot.begin(job.signal);
    turn.throwIfAborted();
    // A decline stays open, so that the next turn brings it to the agent along with its note.
    if (!ask || !isApproved(job, ask)) return "reject_once";
    if (job.task.approval?.note) this.notes.push(job.task.approval.note);
    closeAsk(job);
    return "allow_once";
  }

  private refuse({ title, kind }: ToolCall, reason: string): Permission {
    this.refusals.push(`${JSON.stringify(tail(title ?? kind ?? "A tool call"))} was refused: ${reason}.`);
    return "reject_once";
  }
}
