import { IntrayError } from "../../contract/errors.ts";
import { MiB } from "../../contract/limits.ts";
import { isFinished } from "../../contract/statuses.ts";
import type { Task } from "../../core/task.ts";
import { readHistory, watchTask } from "../../services/tasks/reads.ts";
import { viewBytes } from "../../services/tasks/views.ts";
import { heartbeatSeconds } from "../http/event-stream.ts";
import type { Scope } from "./scope.ts";
import { artifactUpdates, type Detail, taskView, updatesOf } from "./views.ts";
import type { Update } from "./wire.ts";

const eventsAtOnce = 16;
/** The official client refuses an event of over 4 MiB, so more than this follows the snapshot in pieces. */
const artifactBytesAtOnce = 2 * MiB;

/** An update, and whether the stream closes after it. Undefined is a heartbeat. */
export type Beat<Body = Update> = { body: Body; final: boolean } | undefined;

/**
 * The task as it is, then each later revision, until it finishes or `pauses` holds. It reads from the
 * history as its reader asks for more, so a slow reader misses nothing and has nothing queued for it.
 */
export async function* follow(
  { services, call }: Scope,
  first: Task,
  { pauses, ...detail }: Detail & { pauses?(task: Task): boolean },
): AsyncGenerator<Beat> {
  const endsAt = (task: Task): boolean => isFinished(task.status) || !!pauses?.(task);
  let seen = first.revision;
  let final = endsAt(first);
  await call.share.reserve(viewBytes(first));
  const includeArtifacts = first.artifactBytes <= artifactBytesAtOnce;
  yield { body: { task: await taskView(services, first, { ...detail, includeArtifacts }) }, final };
  if (!includeArtifacts)
    for (const body of await artifactUpdates(services, first, () => true)) yield { body, final };

  while (!final && !call.signal.aborted) {
    if (services.waits.ended) {
      throw new IntrayError(
        "unavailable",
        "The server is stopping. The task goes on: subscribe to it again.",
      );
    }
    await call.reauthenticate();
    const isNews = ({ revision }: Task): boolean => revision > seen;
    const task = await watchTask(services, call, { id: first.id, seconds: heartbeatSeconds, isNews });
    if (!isNews(task)) {
      yield;
      continue;
    }
    await call.share.reserve(viewBytes(task));
    const last = Math.min(task.revision, seen + eventsAtOnce);
    for (const event of await readHistory(services, task, seen + 1, last)) {
      final = event.revision === task.revision && endsAt(task);
      for (const body of await updatesOf(services, task, event)) yield { body, final };
    }
    seen = last;
  }
}
