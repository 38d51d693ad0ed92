import type { Input } from "../../contract/catalogue.ts";
import { invalidArgument } from "../../contract/errors.ts";
import type { Command } from "../../core/commands.ts";
import { checkBelongs } from "../tasks/updates.ts";

function withoutUnset<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}

/** A queue's update is either a transition or an edit of details. */
export function queueCommand(update: Input<"queue_update">): Command {
  const { state, message, result, error, name, description, metadata, ttlMs, pollIntervalMs } = update;
  const artifacts = update.artifacts?.length ? update.artifacts : undefined;
  const details = withoutUnset({ metadata, ttlMs, pollIntervalMs });
  const [edited] = Object.keys(withoutUnset({ name, description, ...details }));
  const guards = { revision: update.expectedRevision, attempt: update.attempt };

  if (state === undefined) {
    const [stray] = Object.keys(withoutUnset({ message, result, error, artifacts }));
    if (stray) throw invalidArgument(stray, "goes only with a transition. Add state, or leave it out.");
    if (!edited) {
      throw invalidArgument(
        "state",
        "is required, unless you edit name, description, metadata, ttlMs or pollIntervalMs.",
      );
    }
    const input = description === undefined ? undefined : [{ text: description }];
    return { action: "edit", ...guards, title: name, input, details };
  }

  if (edited)
    throw invalidArgument(edited, "cannot be edited in the same call as a transition. Make two calls.");
  checkBelongs("result", result, state, ["completed"]);
  checkBelongs("error", error, state, ["failed"]);
  const part = typeof result === "string" ? { text: result } : { data: result };
  return {
    action: "transition",
    ...guards,
    state,
    note: message,
    error,
    artifacts,
    result: result === undefined ? undefined : part,
  };
}
