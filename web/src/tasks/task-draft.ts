import { useState } from "react";
import type { Arguments } from "../../../src/contract/catalogue.ts";
import { newId } from "../../../src/contract/ids.ts";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { api, hasCode } from "../api/client.ts";
import { checkSizes, uploadFile } from "../api/files.ts";
import { type Revise, useDraft } from "../ui/subject.tsx";

export interface Attachment {
  /** Also the request key of its upload. */
  id: string;
  name: string;
  size: number;
  uploaded?: boolean;
}

type Order = Arguments<"create_task_from">;

export interface TaskDraft {
  title: string;
  request: string;
  from: string;
  to: string;
  project?: string;
  merge?: boolean;
  followUpTo?: string;
  attachments: Attachment[];
  /** One key for the draft, however it is edited or reloaded, so that it can make only one task. */
  key: string;
  /** The versions that were sent and not refused. The server may have acted on any one of them. */
  sent: Order[];
  /** Set once the task is known to exist. */
  taskId?: string;
}

/** The bytes of attachments, by id. A reload loses them, and the person must then pick those files again. */
const contents = new Map<string, File>();

export function isMissing({ id, uploaded }: Attachment): boolean {
  return !uploaded && !contents.has(id);
}

/** A picked file takes the place of a missing one with its name and size, so that it is not uploaded twice. */
export function withFiles(attachments: Attachment[], files: File[]): Attachment[] {
  const all = [...attachments];
  for (const file of files) {
    const { name, size } = file;
    const missing = all.find((other) => isMissing(other) && other.name === name && other.size === size);
    const id = missing?.id ?? newId(Date.now());
    contents.set(id, file);
    if (!missing) all.push({ id, name, size });
  }
  return all;
}

/** A worker is chosen beforehand only if it is the person's own and there is no other of theirs to mistake it for. */
export function obviousWorker({ mailbox_id, peers }: OwnedMailbox): string {
  if (peers.length === 0) return mailbox_id;
  const [only, another] = peers.filter(({ same_owner }) => same_owner);
  return only && !another ? only.id : "";
}

function blankDraft(params: URLSearchParams, mailboxes: OwnedMailbox[]): TaskDraft {
  const usual = mailboxes.find(({ peers }) => peers.length > 0) ?? mailboxes[0];
  const from = params.get("from") ?? usual?.mailbox_id ?? "";
  const requester = mailboxes.find(({ mailbox_id }) => mailbox_id === from);
  const to = params.get("to") ?? (requester ? obviousWorker(requester) : "");
  const followUpTo = params.get("follow_up_to") ?? undefined;
  return {
    title: "",
    request: "",
    from,
    to,
    project: params.get("project") ?? undefined,
    merge: params.has("merge"),
    followUpTo,
    attachments: [],
    key: newId(Date.now()),
    sent: [],
  };
}

/** The draft's key was used for an earlier version of it, whose reply was lost, or for a task that is now deleted. */
export class AlreadyCreated extends Error {}

interface TaskDraftControls {
  draft: TaskDraft;
  revise: Revise<TaskDraft>;
  discard(): void;
  /** Creates the task and uploads its files, or finishes doing so. Gives the task's id. */
  send(): Promise<string>;
  /** Lets the draft make a second task. */
  renew(): void;
}

export function useTaskDraft(params: URLSearchParams, mailboxes: OwnedMailbox[]): TaskDraftControls {
  // The choices are made once, so that a change of peers cannot make another choice for the person.
  const [blank] = useState(() => blankDraft(params, mailboxes));
  const { draft, revise, discard } = useDraft(blank);
  return {
    draft,
    revise,
    discard,
    send: () => send(draft, revise),
    renew: () =>
      revise(({ attachments }) => ({
        key: newId(Date.now()),
        sent: [],
        taskId: undefined,
        attachments: attachments.map((attachment) => ({ ...attachment, uploaded: false })),
      })),
  };
}

async function send(draft: TaskDraft, revise: Revise<TaskDraft>): Promise<string> {
  const missing = draft.attachments.find(isMissing);
  if (missing) throw new Error(`Attach ${missing.name} again, or remove it.`);
  checkSizes(draft.attachments);

  const task_id = await create(draft, revise);
  for (const { id } of draft.attachments.filter(({ uploaded }) => !uploaded)) {
    await uploadFile(contents.get(id) as File, { task_id, request_key: `${draft.key}-${id}` });
    revise(({ attachments }) => ({
      attachments: attachments.map((other) => (other.id === id ? { ...other, uploaded: true } : other)),
    }));
  }
  return task_id;
}

async function create(draft: TaskDraft, revise: Revise<TaskDraft>): Promise<string> {
  const order: Order = {
    mailbox_id: draft.from,
    recipient_id: draft.to,
    title: draft.title,
    request: draft.request,
    project: draft.project?.trim() || undefined,
    merge: draft.merge || undefined,
    follow_up_to: draft.followUpTo,
    awaits_files: draft.attachments.length,
    request_key: draft.key,
  };
  const others = draft.sent.filter((other) => JSON.stringify(other) !== JSON.stringify(order));
  revise({ sent: [...others, order] });
  try {
    const { task_id } = await api.createTaskFrom(order);
    revise({ taskId: task_id });
    return task_id;
  } catch (error) {
    if (!hasCode(error, "unavailable")) revise({ sent: draft.sent });
    if (!isSpentKey(error)) throw error;
    revise({ taskId: await findCreated(others) });
    throw new AlreadyCreated();
  }
}

/** The key made a task from other text, or one that has been deleted. A missing task to follow up names its field. */
function isSpentKey(error: unknown): boolean {
  return hasCode(error, "idempotency_conflict") || (hasCode(error, "task_not_found") && !error.details.field);
}

/** The key is used, so sending these again creates nothing. The one that used it is answered with its task. */
async function findCreated(orders: Order[]): Promise<string | undefined> {
  for (const order of orders) {
    try {
      return (await api.createTaskFrom(order)).task_id;
    } catch (error) {
      if (!isSpentKey(error)) throw error;
    }
  }
  return undefined;
}
