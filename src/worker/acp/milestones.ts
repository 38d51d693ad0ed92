import { SECOND } from "../../contract/limits.ts";
import { defaultPlans } from "../../contract/plans.ts";
import type { Job } from "../tasks/job.ts";

/** The requester's plan is unknown here, so milestones keep to half the revisions of the smaller one. */
const budget = defaultPlans.standard.revisions / 2;
const firstGap = SECOND;
const widening = 1.35;

/** Sends milestones at ever wider gaps, which spread the budget over hours. Within a gap the latest wins. */
export class Milestones {
  private next?: { note: string; progress?: number };
  private gap?: NodeJS.Timeout;

  constructor(private readonly job: Job) {}

  report(note: string, progress?: number): void {
    this.next = { note, progress: progress ?? this.next?.progress };
    if (!this.gap) this.send();
  }

  private send(): void {
    const { assignment, entry, signal, task } = this.job;
    const { next } = this;
    this.next = this.gap = undefined;
    if (!next || signal.aborted || entry.ask || this.job.agentIsDone || task.revision >= budget) return;
    const progress = Math.max(next.progress ?? 0, task.progress);
    // A milestone that the server refuses is no loss.
    assignment.write({ action: "progress", note: next.note, progress }).catch(() => {});
    this.gap = setTimeout(() => this.send(), firstGap * widening ** (task.revision - 2)).unref();
  }
}
