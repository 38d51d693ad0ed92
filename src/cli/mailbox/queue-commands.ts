import type { Command } from "commander";
import { states } from "../../contract/statuses.ts";
import { actionsOf } from "../flags.ts";
import { examples } from "../terminal/output.ts";
import { withFile } from "./task-commands.ts";

const run = actionsOf(() => import("./queue.ts"));

export function addQueueCommands(queue: Command): void {
  const action = (name: string, description: string): Command =>
    withFile(queue.command(name))
      .description(description)
      .option("--target <mailbox-id>", "use the queue of another mailbox of your account");
  const write = (name: string, description: string): Command =>
    action(name, description).option("--request-key <key>", "makes it safe to run this command again");
  const withDetails = (command: Command): Command =>
    command
      .option("--name <text>", "at most 200 characters")
      .option("--description <text>", "at most 4,000 characters")
      .option("--metadata <json>", "an object")
      .option("--ttl-ms <n>", "stored and reported, no more")
      .option("--poll-interval-ms <n>", "the same");

  queue
    .description("manage a profile queue, in A2A states")
    .addHelpText(
      "after",
      examples(
        'intray mailbox queue create --name "Write the release notes" --start-working',
        "intray mailbox queue list --state working",
        'intray mailbox queue update TASK_ID --state completed --result "Posted"',
        "intray mailbox queue update --file update.json",
      ),
    );
  withDetails(write("create", "put a task on the queue"))
    .option("--status-message <text>", "goes with its first state")
    .option("--start-working", "start in working instead of submitted")
    .option("--context-id <id>", "shared by related tasks")
    .option("--workspace-id <id>", "the workspace that it concerns")
    .action(run("create"));
  action("list", "list the queue")
    .option("--state <state>", states.join(", "))
    .option("--order <order>", "asc or desc")
    .option("--cursor <task-id>", "the last nextCursor")
    .action(run("list"));
  action("get", "show a task with its history").argument("[task-id]").action(run("get"));
  withDetails(write("update", "either move a task to a state or edit its details"))
    .argument("[task-id]")
    .option("--state <state>", states.join(", "))
    .option("--message <text>", "goes with the new state")
    .option("--result <text>", "with completed; for data other than text, use --file")
    .option("--error <json>", 'with failed: {"code": "...", "message": "..."}')
    .option("--artifacts <json>", "a list to append")
    .option("--expected-revision <n>", "fail if the task has moved on")
    .option("--attempt <n>", "on a leased task, the attempt that you began")
    .action(run("update"));
  write("delete", "take a task off the queue, cancelling it if it is active")
    .argument("[task-id]")
    .action(run("remove"));
  action("actions_list", "say which actions you may use, and why not").action(run("listActions"));
}
