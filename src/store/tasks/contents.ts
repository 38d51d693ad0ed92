import { LRUCache } from "lru-cache";
import { MiB } from "../../contract/limits.ts";
import type { Part } from "../../contract/parts.ts";
import { outcomeRevision } from "../../core/chains.ts";
import { addContent, noContent, type TaskContent } from "../../core/content.ts";
import type { Change, Content, Dependency, Task } from "../../core/task.ts";
import { damagedText, type Vault } from "../encryption/vault.ts";
import type { Connection } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";
import type { Store } from "../store.ts";

export function contentRow(vault: Vault, { id, revision }: Task, content: Content): Tables["contents"] {
  return { task_id: id, revision, content: vault.seal(["contents", id, revision], content) };
}

const selectContents = statement(({ db }, { id, after, last }: { id: string; after: number; last: number }) =>
  db
    .selectFrom("contents")
    .select(["revision", "content"])
    .where("task_id", "=", id)
    .where("revision", ">", after)
    .where("revision", "<=", last)
    .orderBy("revision"),
);

interface Known {
  revision: number;
  content: TaskContent;
}

const nothingKnown: Known = { revision: 0, content: noContent };

type DependencyOutcome = Pick<Content, "result" | "files" | "work"> & { damaged?: true };

/** What is shown in place of a damaged row, so that a missing request or result never passes for an empty one. */
function standIn(task: Task, revision: number): Content {
  if (revision === 1) return { input: [{ text: damagedText }] };
  return revision === outcomeRevision(task) ? { result: { text: damagedText } } : {};
}

/** A task's request as it last stood, read within a batch. Undefined if that is damaged or not yet stored. */
export async function readInput(
  connection: Connection,
  vault: Vault,
  task: Task,
): Promise<Part[] | undefined> {
  const rows = await selectContents(connection, { id: task.id, after: 0, last: task.contentRevision });
  const { input, damaged } = withRows(vault, task, noContent, rows);
  return rows.length === 0 || damaged ? undefined : input;
}

function withRows(
  vault: Vault,
  task: Task,
  known: TaskContent,
  rows: Omit<Tables["contents"], "task_id">[],
): TaskContent {
  return rows.reduce((before, { revision, content: sealed }) => {
    const added = vault.tryOpen<Content>(["contents", task.id, revision], sealed);
    const content = addContent(before, added ?? standIn(task, revision), revision);
    return added ? content : { ...content, damaged: true };
  }, known);
}

/** Reads tasks' big texts. A revision's content never changes, so what is remembered is never stale. */
export class Contents {
  readonly #recent = new LRUCache<string, Known>({ maxSize: 8 * MiB, max: 2000 });

  constructor(private readonly store: Store) {}

  async of(task: Task): Promise<TaskContent> {
    const known = this.#knownOf(task.id, task.contentRevision);
    if (known.revision === task.contentRevision) return known.content;

    const rows = await selectContents(this.store, {
      id: task.id,
      after: known.revision,
      last: task.contentRevision,
    });
    const content = withRows(this.store.vault, task, known.content, rows);
    this.#keep(task, content);
    return content;
  }

  /** A task's request, without reading a result that may be much larger. */
  async requestOf(task: Task): Promise<Part[]> {
    // Only an edit puts a request in a later row.
    return (await this.of(task.editors ? task : { ...task, contentRevision: 1 })).input;
  }

  /** The result and files that a dependency completed with. They stay for as long as a dependent does. */
  async outcomeOf({ id, outcome = 0 }: Dependency): Promise<DependencyOutcome> {
    const [row] = await selectContents(this.store, { id, after: outcome - 1, last: outcome });
    if (outcome === 0) return {};
    const content = row && this.store.vault.tryOpen<Content>(["contents", id, outcome], row.content);
    return content ?? { result: { text: damagedText }, damaged: true };
  }

  /** Call this only once the change has committed. */
  remember({ before, task, content }: Change): void {
    if (!content) return;
    const revision = before?.contentRevision ?? 0;
    const known = this.#knownOf(task.id, revision);
    if (known.revision === revision) this.#keep(task, addContent(known.content, content, task.revision));
  }

  #knownOf(id: string, atMost: number): Known {
    const known = this.#recent.get(id);
    return known && known.revision <= atMost ? known : nothingKnown;
  }

  #keep({ id, contentRevision, bytes }: Task, content: TaskContent): void {
    this.#recent.set(id, { revision: contentRevision, content }, { size: bytes });
  }
}
