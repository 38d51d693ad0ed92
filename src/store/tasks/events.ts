import { idPattern } from "../../contract/ids.ts";
import type { TaskEvent } from "../../core/task.ts";
import { DamagedRow, damagedText, type Vault } from "../encryption/vault.ts";
import type { Connection } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";
import type { Store } from "../store.ts";

type EventRow = Tables["events"];

export interface StoredEvent extends TaskEvent {
  /** The first of the notifications that it sent. */
  messageId?: string;
}

/** A request key as it is stored, with a fingerprint of what the request meant. */
export interface RequestKey {
  key: string;
  fingerprint: string;
}

/** What a request key was used for. */
export interface Receipt {
  fingerprint: string;
  taskId: string;
  revision: number;
  attempt: number;
}

/**
 * A key is private to its sender. One that looks like an id says nothing, and is kept as it is: our
 * client's keys are in time order, which keeps writes to their index on a few pages.
 */
export function storedKey(vault: Vault, senderId: string, key: string): string {
  return idPattern.test(key) ? key + senderId : vault.fingerprint(senderId + JSON.stringify(key));
}

export function eventRow(vault: Vault, taskId: string, event: StoredEvent, key?: RequestKey): EventRow {
  const { revision, note, signature, ...facts } = event;
  // A signature holds a hash of the proposal, against which a reader could test guesses.
  const secret = signature ? { note, signature } : note;
  return {
    task_id: taskId,
    revision,
    request_key: key?.key ?? null,
    fingerprint: key?.fingerprint ?? null,
    facts: JSON.stringify(facts),
    note: secret === undefined ? null : vault.seal(["events", taskId, revision], secret),
  };
}

function parseFacts(vault: Vault, taskId: string, revision: number, facts: string): StoredEvent | undefined {
  try {
    return JSON.parse(facts);
  } catch (cause) {
    return void vault.onDamage?.(new DamagedRow(["events", taskId, revision], cause));
  }
}

/** Undefined if the entry is too damaged to say what happened. */
export function openEvent(
  vault: Vault,
  { task_id, revision, facts, note }: Omit<EventRow, "request_key" | "fingerprint">,
): StoredEvent | undefined {
  const event = parseFacts(vault, task_id, revision, facts);
  if (!event) return undefined;
  event.revision = revision;
  if (!note) return event;
  const secret =
    vault.tryOpen<string | Partial<TaskEvent>>(["events", task_id, revision], note) ?? damagedText;
  return Object.assign(event, typeof secret === "string" ? { note: secret } : secret);
}

const selectEvents = statement(({ db }, { id, first, last }: { id: string; first: number; last: number }) =>
  db
    .selectFrom("events")
    .select(["revision", "facts", "note"])
    .where("task_id", "=", id)
    .where("revision", ">=", first)
    .where("revision", "<=", last)
    .orderBy("revision"),
);

export async function readEvents(
  store: Store,
  id: string,
  first: number,
  last: number,
): Promise<StoredEvent[]> {
  const rows = await selectEvents(store, { id, first: Math.max(first, 1), last });
  return rows.flatMap(
    ({ revision, facts, note }) => openEvent(store.vault, { task_id: id, revision, facts, note }) ?? [],
  );
}

const selectReceipts = statement(({ db, oneOf }, { keys }: { keys: string[] }) =>
  db
    .selectFrom("events")
    .select(["request_key", "fingerprint", "task_id", "revision", "facts"])
    .where(oneOf("request_key", keys))
    .where("request_key", "is not", null),
);

export async function readReceipts(connection: Connection, keys: string[]): Promise<[string, Receipt][]> {
  return (await selectReceipts(connection, { keys })).map(
    ({ request_key, fingerprint, task_id, revision, facts }) => [
      request_key as string,
      { fingerprint: fingerprint as string, taskId: task_id, revision, attempt: JSON.parse(facts).attempt },
    ],
  );
}
