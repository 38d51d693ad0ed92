import { IntrayError } from "../../contract/errors.ts";
import { taskNotFound } from "../../core/access.ts";
import { dependencyFailed } from "../../core/chains.ts";
import type { Command } from "../../core/commands.ts";
import { type Actor, server } from "../../core/task.ts";
import type { DamagedRow } from "../../store/encryption/vault.ts";
import { linksTo } from "../../store/tasks/links.ts";
import { readTaskColumns, unscheduleTask } from "../../store/tasks/tasks.ts";
import type { Services } from "../services.ts";
import { applyCommand, changeEachTask, tasksInOneWrite } from "./writes.ts";

/** A failing disk can damage any number of rows, and the log must not grow with each reading of one. */
const mostRemembered = 10_000;

const note = "Its request, or the result of a dependency, is damaged in the server's database.";

/** Ends a task that no worker could do properly. */
export const failAsDamaged: Command = { action: "fail", note, error: { code: "damaged", message: note } };

/** Names each damaged row in the log, and keeps a damaged task from holding up other work. */
export class Damage {
  readonly #logged = new Set<string>();
  readonly #toSetAside = new Set<string>();

  constructor(private readonly services: Services) {
    services.store.vault.onDamage = (row) => this.#report(row);
  }

  #report({ table, key, message }: DamagedRow): void {
    if (this.#logged.has(message)) return;
    if (this.#logged.size >= mostRemembered) this.#logged.clear();
    this.#logged.add(message);
    this.services.log.error(
      { table, key },
      `${message} It is left out. Run \`intray doctor\` to find any others.`,
    );
    if (table === "tasks") this.#toSetAside.add(key[0] as string);
  }

  /** Takes one damaged task off the timers, and fails the tasks that would wait for it for ever. */
  async setAside(): Promise<boolean> {
    const { services } = this;
    const [id] = this.#toSetAside;
    if (id === undefined) return false;
    const links = await linksTo(services.store, { ids: [id], limit: Number.MAX_SAFE_INTEGER });
    const dependents = links.filter(({ kind }) => kind === "dependent").map(({ task_id }) => task_id);
    const command = dependencyFailed(id, "is damaged in the server's database");
    while (dependents.length > 0) {
      await changeEachTask(services, dependents.splice(0, tasksInOneWrite), async (batch, task) => {
        const waits = task.dependencies?.some((one) => one.id === id && one.outcome === undefined);
        if (waits && task.status === "blocked")
          await applyCommand(services, batch, task, { actor: server, command });
      });
    }
    await services.store.write((transaction) => unscheduleTask(transaction, id));
    this.#toSetAside.delete(id);
    return true;
  }
}

/** The refusal for a task that could not be read. Only those who take part learn that it is damaged. */
export async function whyUnreadable({ store }: Services, actor: Actor, id: string): Promise<IntrayError> {
  const row = await readTaskColumns(store, id);
  if (!row || ![row.worker_id, row.requester_id, row.account_id].includes(actor.id)) return taskNotFound();
  return new IntrayError(
    "task_damaged",
    "This task's record is damaged in the server's database. The operator can find it with `intray doctor`.",
  );
}
