import {
  type Client,
  followTask,
  IntrayError,
  isFinished,
  type TaskWithHistory,
} from "../../client/index.ts";
import { SECOND } from "../../contract/limits.ts";
import { show, tell } from "../terminal/output.ts";
import { bar, statusLine } from "../terminal/progress.ts";
import { lines, localTime, quoted, safe } from "../terminal/text.ts";
import { describeOutputs, describeStatus, nextStep } from "./describe-task.ts";

/** The status with which timeout(1) ends. */
const timedOut = 124;

/** Tells of each change on standard error, then prints the outcome. A server's restart does not end it. */
export async function waitForTask(client: Client, task_id: string, seconds?: number): Promise<void> {
  const signal = seconds ? AbortSignal.timeout(Math.ceil(seconds * SECOND)) : undefined;
  const line = statusLine();
  let task = await client.getTask({ task_id });
  let lost = false;
  tell(news(task, task.revision - 1));

  while (!isFinished(task.status) && !signal?.aborted) {
    try {
      for await (const latest of followTask(client, task_id, { signal })) {
        line.clear();
        if (latest.revision > task.revision) tell(news(latest, task.revision));
        [task, lost] = [latest, false];
        line.set(`${bar(task.progress / 100)} ${describeStatus(task)}`);
      }
    } catch (error) {
      line.clear();
      if (signal?.aborted) break;
      if (!(error instanceof IntrayError && error.code === "unavailable")) throw error;
      if (!lost) tell("The server is not answering. Still waiting.");
      lost = true;
    }
  }
  line.clear();
  conclude(task);
}

function news(task: TaskWithHistory, seen: number): string {
  const events = task.events.filter(({ revision }) => revision > seen);
  const told = events.map(({ created_at, actor, action, note }) =>
    lines(
      `${localTime(created_at).slice(11)} ${actor}: ${action.replaceAll("_", " ")}`,
      note && quoted(note),
    ),
  );
  const choices = task.status === "awaiting_input" ? (task.question?.options ?? []) : [];
  return safe(lines(...told, ...choices.map((choice) => quoted(`- ${choice}`)), nextStep(task)));
}

function conclude(task: TaskWithHistory): void {
  const completed = task.status === "completed";
  show(task, () =>
    completed
      ? lines("", safe(task.result ?? "Completed.").trimEnd(), ...describeOutputs(task))
      : describeStatus(task),
  );
  if (completed) return;
  const finished = isFinished(task.status);
  tell(finished ? `The task did not complete: it is ${task.status}.` : "Stopped waiting. The task goes on.");
  process.exitCode = finished ? 1 : timedOut;
}
