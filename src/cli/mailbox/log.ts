import type { Command } from "commander";
import { type Client, isFinished } from "../../client/index.ts";
import { isOutage } from "../../contract/errors.ts";
import type { LogEntry } from "../../contract/operations/logs.ts";
import { paint, print, printsJson, tell, toJson } from "../terminal/output.ts";
import { lines, localTime, quoted, safeLine } from "../terminal/text.ts";
import { clientOf } from "./mailbox.ts";

/** How soon `--follow` notices that the task has finished, since that adds nothing to the log. */
const waitSeconds = 2;

function describeEntry({ created_at, kind, status, text }: LogEntry): string {
  const heading = safeLine(`${localTime(created_at).slice(11)} ${kind}${status ? ` (${status})` : ""}`);
  return lines(paint(status === "failed" ? "red" : "dim", heading), text && quoted(text));
}

/** Prints the entries after a sequence, as one line of JSON each for a program. Gives the sequence that it reached. */
async function printFrom(
  client: Client,
  task_id: string,
  after: number,
  wait_seconds?: number,
): Promise<number> {
  const page = await client.readLog({ task_id, after_sequence: after, wait_seconds });
  for (const entry of page.entries) print(printsJson() ? toJson(entry, 0) : describeEntry(entry));
  return page.next_sequence;
}

export async function log(
  task_id: string,
  { follow }: { follow?: boolean },
  command: Command,
): Promise<void> {
  const client = await clientOf(command);
  let [reached, lost] = [0, false];
  // The status is read before the log, so that nothing written before the end is missed.
  for (let ended = !follow; ; ) {
    try {
      const before = reached;
      reached = await printFrom(client, task_id, before, ended ? undefined : waitSeconds);
      lost = false;
      if (reached !== before) continue;
      if (ended) return;
      ended = isFinished((await client.getTask({ task_id, before_revision: 1 })).status);
    } catch (error) {
      if (!follow || !isOutage(error)) throw error;
      if (!lost) tell("The server is not answering. Still following.");
      lost = true;
    }
  }
}
