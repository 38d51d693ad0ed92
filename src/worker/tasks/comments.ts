import { fenced } from "../../contract/fenced.ts";
import { paragraphs } from "../system/text.ts";
import type { Job } from "./job.ts";

function unreadComments({ task, entry }: Job): string[] {
  return (task.comments ?? []).slice(entry.commentsRead).map(({ text }) => text);
}

export function hasUnreadComments(job: Job): boolean {
  return unreadComments(job).length > 0;
}

/** A plain command has no later turn in which to read one. */
export function mustReadComments(job: Job): boolean {
  return job.worker.config.agent !== "command" && hasUnreadComments(job);
}

/** The comments that the agent has not had, in words for it. From now on they count as read. */
export function takeComments(job: Job): string {
  const comments = unreadComments(job);
  job.entry.commentsRead = job.task.comments?.length;
  return paragraphs(
    ...comments.map(
      (text) => `The requester wrote this comment. Heed it. It approves nothing.\n\n${fenced(text)}`,
    ),
  );
}
