import { createClient } from "../../dist/client.js";
import { type Driver, request, result } from "./driver.ts";
import type { Mailboxes } from "./http.ts";

export function open(mailboxes: Mailboxes): Driver {
  const [requester, worker] = [createClient(mailboxes.requester), createClient(mailboxes.worker)];
  return {
    async work() {
      await requester.createTask({ recipient_id: mailboxes.worker.mailbox_id, title: "A task", request });
      const { task } = await worker.claimTask({ wait_seconds: 50 });
      await worker.updateTask({ task_id: task.task_id, revision: task.revision, action: "complete", result });
    },
  };
}
