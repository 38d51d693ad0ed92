import { SECOND } from "../../contract/limits.ts";
import { hasBudget, passedLimit } from "../spending/budget.ts";
import { hasUnreadComments } from "../tasks/comments.ts";
import type { Job } from "../tasks/job.ts";
import type { Transcript } from "./transcript.ts";

/** How long a comment waits for the agent's current command to end. */
const patience = 3 * SECOND;
/** Agents report their usage when a turn ends, so under a budget a turn may have only this many tool calls. */
const callsBetweenCounts = 20;

/**
 * Calls `interrupt` when the turn should end early: for a comment, which only a new turn can bring, or for
 * the budget. Gives a function that stops watching.
 */
export function watchForInterruptions(job: Job, transcript: Transcript, interrupt: () => void): () => void {
  let waiting: NodeJS.Timeout | undefined;
  let hasWaited = false;

  function consider(): void {
    if (job.entry.ask || job.agentIsDone) return;
    const isUrgent = hasUnreadComments(job) || passedLimit(job) !== undefined;
    const wantsCount = hasBudget(job) && transcript.endedCalls >= callsBetweenCounts;
    if (!isUrgent && !wantsCount) return;
    // Under `ask` a person approved the running command once, so it could not simply be run again.
    const mayStopCommand = job.worker.config.sandbox !== "ask";
    if (transcript.isBetweenCalls || (hasWaited && mayStopCommand)) {
      interrupt();
    } else if (isUrgent) {
      waiting ??= setTimeout(() => {
        hasWaited = true;
        consider();
      }, patience);
    }
  }

  job.assignment.on("change", consider);
  transcript.updates.on("any", consider);
  return () => {
    clearTimeout(waiting);
    job.assignment.off("change", consider);
    transcript.updates.off("any", consider);
  };
}
