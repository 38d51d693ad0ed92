import type { Input } from "../../contract/catalogue.ts";
import { invalidArgument } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import type { Command } from "../../core/commands.ts";

type Update = Input<"update_task">;

/** Refuses a field that was sent with an action or state that it does not belong to. */
export function checkBelongs(field: string, value: unknown, sentWith: string, belongsWith: string[]): void {
  if (value === undefined || belongsWith.includes(sentWith)) return;
  throw invalidArgument(field, `goes only with ${belongsWith.join(" or ")}, not with ${sentWith}.`);
}

function unlessEmpty<Item>(list?: Item[]): Item[] | undefined {
  return list?.length ? list : undefined;
}

/** A worker's update, as a command. */
export function updateCommand(update: Update, now: number): Command {
  const { action, revision, attempt, note, progress, result, lease_seconds, branch, commit, check, usage } =
    update;
  const [artifacts, options] = [unlessEmpty(update.artifacts), unlessEmpty(update.options)];
  checkBelongs("result", result, action, ["complete"]);
  checkBelongs("artifacts", artifacts, action, ["progress", "complete"]);
  checkBelongs("options", options, action, ["request_input"]);
  checkBelongs("optional", update.optional || undefined, action, ["request_approval"]);
  if (action === "complete" && result === undefined)
    throw invalidArgument("result", "is required with complete.");
  if ((action === "request_approval" || action === "request_input") && !note?.trim()) {
    const holds = action === "request_approval" ? "the exact proposal" : "the question";
    throw invalidArgument("note", `is required with ${action}. It holds ${holds}.`);
  }
  return {
    action,
    revision,
    attempt,
    note,
    progress,
    artifacts,
    options,
    optional: update.optional,
    report: branch || commit || check || usage ? { branch, commit, check, usage } : undefined,
    leaseSeconds: lease_seconds,
    result: result === undefined ? undefined : { text: result },
    approvalId: action === "request_approval" ? newId(now) : undefined,
  };
}
