import { limits } from "../../contract/limits.ts";
import { canRead } from "../../core/access.ts";
import type { Actor, Task } from "../../core/task.ts";
import { linksOf, linksTo } from "../../store/tasks/links.ts";
import { idsThatFit, readTasks } from "../../store/tasks/tasks.ts";
import type { Call } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { asOfNow, readTask } from "./reads.ts";

/** The nearest tasks of a chain or tree, oldest first. The walk passes only through tasks that the actor can read. */
export async function relatedTasks(
  services: Services,
  { caller: actor, share }: Call<Actor>,
  id: string,
): Promise<{ tasks: Task[]; truncated: boolean }> {
  const { store } = services;
  await share.reserve(limits.pageBytes);
  const seen = new Set([id]);
  const found: Task[] = [];
  let truncated = false;
  for (
    let edge = [await readTask(services, actor, id)];
    edge.length > 0 && found.length <= limits.taskPage;
  ) {
    found.push(...edge);
    const newer = await linksTo(store, { ids: edge.map((task) => task.id), limit: 10 * limits.taskPage });
    const neighbours = [
      ...edge.flatMap(linksOf).map(({ source_id }) => source_id),
      ...newer.map(({ task_id }) => task_id),
    ];
    const unseen = neighbours.filter((neighbour) => !seen.has(neighbour) && seen.add(neighbour));
    const fitting = await idsThatFit(store, unseen.slice(0, 2 * limits.taskPage));
    truncated ||= fitting.length < unseen.length;
    edge = (await readTasks(store, store.vault, fitting)).filter((task) => canRead(actor, task));
  }
  const tasks = found.slice(0, limits.taskPage).sort((a, b) => (a.id < b.id ? -1 : 1));
  return {
    tasks: tasks.map((task) => asOfNow(services, task)),
    truncated: truncated || found.length > limits.taskPage,
  };
}

/** In a chain the merge belongs to the last task. Gives a waiting dependent of the same account that asks for it. */
export async function mergingDependent({ store }: Services, task: Task): Promise<string | undefined> {
  const links = await linksTo(store, { ids: [task.id], limit: limits.taskPage });
  const linked = await readTasks(
    store,
    store.vault,
    await idsThatFit(
      store,
      links.map(({ task_id }) => task_id),
    ),
  );
  return linked.find(
    ({ status, details, requester, dependencies }) =>
      status === "blocked" &&
      details.merge &&
      details.project === task.details.project &&
      requester.accountId === task.requester.accountId &&
      dependencies?.some(({ id }) => id === task.id),
  )?.id;
}
