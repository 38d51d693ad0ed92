import { createClient } from "../../src/client/index.ts";
import type { CredentialFile } from "../../src/contract/operations/owner.ts";
import { createLog } from "../../src/server/log.ts";
import { performAs } from "../../src/services/calls/perform.ts";
import { Runtime } from "../../src/services/runtime.ts";
import { createTask } from "../../src/services/tasks/create.ts";
import { commandTask } from "../../src/services/tasks/writes.ts";
import { request, result } from "../drivers/driver.ts";
import { medianTimes, rounded, times } from "../support/numbers.ts";
import { atMost, type Section } from "../support/report.ts";
import { signInTo, startIntray } from "../support/servers.ts";

/** Half of the tasks are waiting and half are completed. With more mailboxes, each gets its share. */
async function fill(
  data: string,
  credentials: CredentialFile[],
  tasks: number,
  mailboxes: number,
): Promise<string[]> {
  const services = await Runtime.open({ data, log: createLog() });
  const [requester, worker] = await Promise.all(
    credentials.map(({ token }) => services.agents.byToken(token)),
  );
  const others = await Promise.all(
    times(mailboxes - 2, async (index) => {
      const { mailbox_id: id } = await performAs(services, worker.accountId, "create_mailbox", {
        label: `agent ${index}`,
      });
      return { ...worker, id };
    }),
  );
  const samples: string[] = [];
  for (let made = 0; made < tasks; made += 1000) {
    const ids = times(1000, async (index) => {
      // The worker keeps enough for full pages, whatever the number of mailboxes.
      const to = (index % 4 < 2 && others[(made + index) % others.length]) || worker;
      const draft = {
        title: "A task",
        input: [{ text: request.slice(0, 100) }],
        startWorking: index % 2 === 1,
      };
      const { task } = await createTask(services, {
        actor: requester,
        requester,
        workerId: to.id,
        draft,
        reach: async () => to,
      });
      const command = { action: "complete", result: { text: result.slice(0, 100) } } as const;
      if (draft.startWorking) await commandTask(services, { actor: to, taskId: task.id, command });
      return task.id;
    });
    samples.push(...(await Promise.all(ids)).filter((_, index) => index % (tasks / 1000) === 0));
  }
  await services.close();
  return samples;
}

async function operationsWith(
  tasks: number,
  mailboxes: number,
): Promise<Record<string, () => Promise<unknown>>> {
  let ids: string[] = [];
  const intray = await startIntray({
    fill: async (data, ...credentials) => {
      ids = await fill(data, credentials, tasks, mailboxes);
    },
  });
  const [requester, worker, owner] = [
    createClient(intray.requester),
    createClient(intray.worker),
    await signInTo(intray),
  ];
  const someTask = (): string => ids[Math.floor(Math.random() * ids.length)] as string;
  const claimed: string[] = [];
  const a2aList = (): Promise<unknown> =>
    fetch(`${intray.url}/a2a/${intray.worker.mailbox_id}/`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${intray.requester.token}`,
        "a2a-version": "1.0",
        "content-type": "application/json",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ListTasks", params: {} }),
    }).then(async (reply) => (await reply.json()).result.tasks);
  return {
    create: () => requester.createTask({ recipient_id: intray.worker.mailbox_id, title: "A task", request }),
    claim: async () => claimed.push((await worker.claimTask()).task.task_id),
    complete: () => worker.updateTask({ task_id: claimed.pop(), revision: 2, action: "complete", result }),
    "get, at random": () => requester.getTask({ task_id: someTask() }),
    list: () => worker.listTasks(),
    "list completed, newest first": () => worker.listTasks({ status: "completed", order: "desc" }),
    "list failed (none)": () => worker.listTasks({ status: "failed" }),
    "queue list": () => worker.queueList({ state: "submitted" }),
    "read messages": () => worker.readMessages(),
    "A2A list": a2aList,
    "website: needs you": () =>
      owner.listAccountTasks({ statuses: ["awaiting_approval", "awaiting_input", "interrupted"] }),
    "website: just finished": () => owner.listFinishedTasks({ limit: 8 }),
    "website: all tasks": () => owner.listAccountTasks({ order: "desc" }),
  };
}

export async function atScale(): Promise<Section> {
  const most = Number(process.env.BENCH_TASKS ?? 1_000_000);
  const sizes = [
    await operationsWith(10_000, 2),
    await operationsWith(most, 2),
    await operationsWith(10_000, 1000),
  ];
  const rows = [];
  const targets = [];
  for (const name of Object.keys(sizes[0] as object)) {
    const works = sizes.map((operations) => operations[name] as () => unknown);
    const [small, manyTasks, manyMailboxes] = (await medianTimes(100, works)) as [number, number, number];
    const large = `${most.toLocaleString("en")} tasks`;
    rows.push({
      name,
      "10,000 tasks, ms": rounded(small),
      [large]: rounded(manyTasks),
      "1,000 mailboxes": rounded(manyMailboxes),
    });
    targets.push(atMost(`${name}, the worse ratio`, Math.max(manyTasks, manyMailboxes) / small, 1.5));
  }
  return { title: "With many tasks and mailboxes", rows, targets };
}
