import type { Artifact, Part } from "../../contract/parts.ts";
import { fileRoutes } from "../../contract/routes.ts";
import { type State, states } from "../../contract/statuses.ts";
import type { TaskContent } from "../../core/content.ts";
import { type AttachedFile, stateOf, type Task, type TaskEvent } from "../../core/task.ts";
import type { Services } from "../../services/services.ts";
import { readHistory } from "../../services/tasks/reads.ts";
import { summaryView, taskUrl } from "../../services/tasks/views.ts";
import { isoTime } from "../../services/time/iso-time.ts";
import { presentNote, statusText } from "../status-text.ts";
import type * as wire from "./wire.ts";

export const stateNames = Object.fromEntries(
  states.map((state) => [state, `TASK_STATE_${state.toUpperCase().replace("-", "_")}`]),
) as Record<State, string>;

/** A task that was given no context begins its own. */
export function contextOf({ id, details }: Task): string {
  return details.contextId ?? id;
}

/** A task's status at one revision. */
type Moment = Pick<TaskEvent, "revision" | "status" | "authRequired" | "at" | "note">;

function message(task: Task, revision: number, role: wire.Message["role"], parts: Part[]): wire.Message {
  return { messageId: `${task.id}-${revision}`, taskId: task.id, contextId: contextOf(task), role, parts };
}

function statusMessage(services: Services, task: Task, moment: Moment): wire.Message | undefined {
  const { status, note, revision } = moment;
  const text = statusText(status, note, taskUrl(services, task));
  if (!text) return undefined;
  const options = status === "awaiting_input" && task.question?.text === text ? task.question.options : [];
  return message(
    task,
    revision,
    "ROLE_AGENT",
    options.length > 0 ? [{ text }, { data: { options } }] : [{ text }],
  );
}

function statusAt(services: Services, task: Task, moment: Moment): wire.Status {
  return {
    state: stateNames[stateOf(moment)],
    message: statusMessage(services, task, moment),
    timestamp: isoTime(moment.at),
  };
}

function resultArtifact({ id }: Task, result: Part): Artifact {
  return { artifactId: `${id}-result`, name: "result", parts: [result] };
}

function filePart(services: Services, task: Task, { id, name, size, sha256 }: AttachedFile): Part {
  const path = fileRoutes.download.path.replace("{task_id}", task.id).replace("{file_id}", id);
  return { url: services.url + path, filename: name, metadata: { size, sha256 } };
}

function filesBy(side: AttachedFile["by"], { files = [] }: Task): AttachedFile[] {
  return files.filter(({ by }) => by === side);
}

function fileArtifact(services: Services, task: Task, file: AttachedFile): Artifact {
  return { artifactId: file.id, name: file.name, parts: [filePart(services, task, file)] };
}

/** The request, then each proposal, question, answer and comment. Reports of progress are not messages to keep. */
async function historyOf(services: Services, task: Task, { input }: TaskContent): Promise<wire.Message[]> {
  const files = filesBy("requester", task).map((file) => filePart(services, task, file));
  const request = message(task, 0, "ROLE_USER", [...input, ...files]);
  request.messageId = task.details.messageId ?? request.messageId;
  request.metadata = task.details.metadata;
  const mayHaveAsked = task.frozen || task.question || task.comments || task.attempt > 1;
  const events = mayHaveAsked ? await readHistory(services, task, 2) : [];
  const later = events.flatMap((event) => {
    if (event.action === "answer" || event.action === "comment")
      return message(task, event.revision, "ROLE_USER", [{ text: event.note }]);
    const asks = movesStatus(event) && stateOf(event).endsWith("-required");
    return (asks && statusMessage(services, task, event)) || [];
  });
  return [request, ...later];
}

function movesStatus({ action }: TaskEvent): boolean {
  return !["extend", "edit", "attach", "comment"].includes(action);
}

export interface Detail {
  historyLength?: number;
  includeArtifacts?: boolean;
}

export async function taskView(services: Services, task: Task, detail: Detail = {}): Promise<wire.Task> {
  const { historyLength = Number.POSITIVE_INFINITY, includeArtifacts = true } = detail;
  const { revision, status, authRequired, updatedAt: at } = task;
  const view: wire.Task = {
    id: task.id,
    contextId: contextOf(task),
    status: statusAt(services, task, { revision, status, authRequired, at, note: presentNote(task) }),
    metadata: { intray: summaryView(services, task) },
  };
  if (!includeArtifacts && historyLength === 0) return view;

  const content = await services.contents.of(task);
  const { result, artifacts } = content;
  if (includeArtifacts) {
    const files = filesBy("worker", task).map((file) => fileArtifact(services, task, file));
    view.artifacts = [...(result ? [resultArtifact(task, result)] : []), ...artifacts, ...files];
  }
  if (historyLength > 0) view.history = (await historyOf(services, task, content)).slice(-historyLength);
  return view;
}

/** What some revisions added to the artifacts, in the pieces that it came in. */
export async function artifactUpdates(
  services: Services,
  task: Task,
  wanted: (revision: number) => boolean,
): Promise<wire.Update[]> {
  const { result, chunks } = await services.contents.of(task);
  const files = filesBy("worker", task).filter(({ revision }) => wanted(revision));
  const whole = files.map((file) => fileArtifact(services, task, file));
  // A result comes only with the last revision.
  if (result && wanted(task.revision)) whole.unshift(resultArtifact(task, result));
  return [
    ...whole.map((artifact) => ({ artifact, append: false, lastChunk: true })),
    ...chunks
      .filter(({ revision }) => wanted(revision))
      .map(({ artifact, append }) => ({ artifact, append, lastChunk: false })),
  ].map((piece) => ({ artifactUpdate: { taskId: task.id, contextId: contextOf(task), ...piece } }));
}

function statusUpdate(services: Services, task: Task, event: TaskEvent): wire.StatusUpdate {
  const { revision, status, progress, approval, role, action } = event;
  const fromRequester = status === "working" && (role === "owner" || action === "answer");
  const error = revision === task.revision ? task.error?.message : undefined;
  return {
    taskId: task.id,
    contextId: contextOf(task),
    status: statusAt(services, task, { ...event, note: fromRequester ? undefined : (error ?? event.note) }),
    metadata: { intray: { status, revision, progress, approval, url: taskUrl(services, task) } },
  };
}

/** What one revision did, as streams and pushes tell it. */
export async function updatesOf(services: Services, task: Task, event: TaskEvent): Promise<wire.Update[]> {
  const added = await artifactUpdates(services, task, (revision) => revision === event.revision);
  return movesStatus(event) ? [...added, { statusUpdate: statusUpdate(services, task, event) }] : added;
}
