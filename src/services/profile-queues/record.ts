import type { QueueRecord } from "../../contract/operations/profile-queues.ts";
import { textOf } from "../../core/content.ts";
import { stateOf, type Task } from "../../core/task.ts";
import type { Call } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { replacedAt } from "../tasks/history.ts";
import { readHistory } from "../tasks/reads.ts";
import { approvalView, taskUrl } from "../tasks/views.ts";
import { isoTime } from "../time/iso-time.ts";

/** A task in the words of profile queues. */
export async function queueRecord(services: Services, { share }: Call, task: Task): Promise<QueueRecord> {
  await share.reserve(task.bytes);
  const [content, events] = await Promise.all([services.contents.of(task), readHistory(services, task, 1)]);
  const { details, requester, worker } = task;
  return {
    taskId: task.id,
    name: task.title,
    description: textOf(content.input),
    state: stateOf(task),
    status: task.status,
    statusMessage: task.note ?? null,
    revision: task.revision,
    attempt: task.attempt,
    contextId: details.contextId ?? null,
    workspaceId: details.workspaceId ?? null,
    metadata: details.metadata ?? {},
    ttlMs: details.ttlMs ?? null,
    pollIntervalMs: details.pollIntervalMs ?? null,
    agentProfileId: worker.id,
    allocatedByAgentProfileId: requester.id === worker.id ? null : requester.id,
    createdAt: isoTime(task.createdAt),
    updatedAt: isoTime(task.updatedAt),
    url: taskUrl(services, task),
    artifacts: content.artifacts,
    result: content.result?.text ?? content.result?.data,
    error: task.error,
    approval: task.approval && approvalView(task.approval),
    question: task.question,
    editedBy: task.editors,
    finishedBy: task.finishedBy,
    history: events.map((event) => {
      const earlier = event.action === "edit" ? replacedAt(task, content, event.revision) : undefined;
      return {
        revision: event.revision,
        state: stateOf(event),
        message: event.note ?? null,
        actorProfileId: event.role === "owner" ? null : event.actorId,
        actor: event.role,
        action: event.action,
        at: isoTime(event.at),
        earlier: earlier && { name: earlier.title, description: earlier.request },
      };
    }),
  };
}
