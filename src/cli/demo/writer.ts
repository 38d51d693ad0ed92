import { type Client, followTask, type Task } from "../../client/index.ts";

/** The demo's worker: a script that does what an agent would, through the public client. */
export async function writeReleaseNotes(client: Client, signal: AbortSignal): Promise<void> {
  const { task: claimed } = await client.claimTask({ wait_seconds: 50 }, { signal });
  if (!claimed) throw new Error("The demo's task did not reach its worker.");
  const notes = releaseNotes(claimed.request);

  for await (const task of followTask(client, claimed.task_id, { signal })) {
    const update = nextUpdate(task, notes);
    if (!update) continue;
    const { task_id, revision } = task;
    // If the person changed the task meanwhile, the next turn of the loop sees how.
    await client.updateTask({ task_id, revision, ...update }).catch((error) => {
      if (error.code !== "task_revision_conflict") throw error;
    });
  }
}

type Update = Omit<Parameters<Client["updateTask"]>[0], "task_id" | "revision">;

function nextUpdate({ status, progress, approval }: Task, notes: string): Update | undefined {
  if (status === "cancel_requested")
    return { action: "cancelled", note: "Stopped before sending the notes." };
  if (status !== "working") return undefined;
  if (progress === 0) return { action: "progress", progress: 60, note: "Drafted the notes." };
  if (!approval) return { action: "request_approval", note: `Hand over these notes as final:\n\n${notes}` };
  if (approval.status === "approved") return { action: "complete", result: notes };
  return { action: "fail", note: "The owner declined the notes, so they were not handed over." };
}

/** Groups lines such as "- Fixed: a typo" under their first word. */
function releaseNotes(request: string): string {
  const groups = new Map<string, string[]>();
  for (const [, kind = "", change] of request.matchAll(/^- (\w+): (.+)$/gm)) {
    groups.set(kind, [...(groups.get(kind) ?? []), `- ${change}`]);
  }
  return [...groups].map(([kind, changes]) => [`## ${kind}`, ...changes].join("\n")).join("\n\n");
}
