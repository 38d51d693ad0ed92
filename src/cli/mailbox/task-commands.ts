import { type Command, InvalidArgumentError, Option } from "commander";
import { statuses, workerActions } from "../../contract/statuses.ts";
import { actionsOf, addCommands, credentialFlag, type Declarations, listed, repeated } from "../flags.ts";
import { examples } from "../terminal/output.ts";
// Agents run these many times a task, so they load with the command itself rather than as further files.
import * as tasks from "./tasks.ts";

const files = actionsOf(() => import("./files.ts"));
const logs = actionsOf(() => import("./log.ts"));

const lease = ["--lease-seconds <n>", "show the task as interrupted if you stay silent this long"] as const;
const attach = ["--attach <file>", "send a file of up to 100 MiB with it; repeatable"] as const;
const attempt = ["--attempt <n>", "on a leased task, the attempt that you began (default: 1)"] as const;

export function withFile(command: Command): Command {
  return command.option("--file <file>", "a JSON file of arguments, or - for standard input; flags win");
}

function keyed(command: Command): Command {
  return withFile(command).option("--request-key <key>", "makes it safe to run this command again");
}

/** A command that changes a task at some revision. */
function change(command: Command): Command {
  return keyed(command)
    .argument("[task-id]")
    .option("--revision <n>", "the revision that you saw (default: the latest, unless you give a key)");
}

function textFile(name: string): Option {
  return new Option(`--${name}-file <file>`, `read the ${name} from a text file, or -`).conflicts(name);
}

function seconds(typed: string): number {
  if (Number(typed) > 0 && Number(typed) <= 1e6) return Number(typed);
  throw new InvalidArgumentError("It must be a number of seconds, up to 1000000.");
}

function link(typed: string, earlier: object[] = []): object[] {
  const [, label, url] = typed.match(/^(.+?)=(\w+:\/\/.*)$/) ?? [];
  if (url) return [...earlier, { label, url }];
  throw new InvalidArgumentError("It must be written like Report=https://example.com/report.");
}

const requesterCommands: Declarations = {
  create: (command) =>
    keyed(command)
      .description("hand work to a peer")
      .option("--to <peer>", "its id or label")
      .option("--title <text>", "at most 200 characters")
      .option("--request <text>", "the goal, and the result that you expect")
      .addOption(textFile("request"))
      .option("--expires-at <time>", "like 2030-01-31T17:00:00Z, within 7 days (default: in 24 hours)")
      .option("--max-attempts <n>", "above 1, it runs again by itself if its worker goes silent")
      .option(...attach, repeated)
      .option("--depends-on <task-id>", "start once that has completed, with its result; repeatable", listed)
      .option("--parent <task-id>", "the task of yours that this is a part of")
      .option("--follow-up-to <task-id>", "a finished task that this continues")
      .option("--project <name>", "one of the worker's projects")
      .option("--merge", "end with a proposal to merge the work")
      .option("--wait", "then wait for the result, as `task wait` does")
      .addHelpText(
        "after",
        examples(
          'intray mailbox task create --to reviewer --title "Review the plan" --request "What is missing?"',
          'git diff | intray mailbox task create --to reviewer --title "Review" --request-file - --wait',
          'intray mailbox task create --to publisher --title "Publish" --request "..." --depends-on TASK_ID',
          "intray mailbox task create --file task.json",
        ),
      )
      .action(tasks.create),
  list: (command) =>
    command
      .description("list the tasks that this mailbox sent or received, oldest first")
      .option("--status <status>", statuses.join(", "))
      .option("--role <role>", "requester or worker")
      .option("--order <order>", "asc or desc")
      .option("--limit <n>", "1 to 100")
      .option("--cursor <task-id>", "the last next_cursor")
      .addHelpText("after", examples("intray mailbox task list --role worker --status submitted"))
      .action(tasks.list),
  get: (command) =>
    command
      .description("show a task with its result and history")
      .argument("<task-id>")
      .option("--wait-seconds <n>", "wait up to 50 s for it to change")
      .option("--after-revision <n>", "with --wait-seconds: the revision that you have seen")
      .option("--before-revision <n>", "page back through older history")
      .action(tasks.get),
  wait: (command) =>
    command
      .description("follow a task to its end and print the result; fails unless it completed")
      .argument("<task-id>")
      .option("--timeout <seconds>", "stop waiting after this long, with status 124", seconds)
      .addHelpText("after", examples("intray mailbox task wait TASK_ID --timeout 600 | jq -r .result"))
      .action(tasks.wait),
  answer: (command) =>
    change(command)
      .description("answer a worker's question; an answer never approves anything")
      .argument("[answer]")
      .addHelpText("after", examples('intray mailbox task answer TASK_ID "Use staging"'))
      .action(tasks.answer),
  cancel: (command) =>
    change(command)
      .description("cancel a task that you sent; running work goes on until its worker confirms")
      .option("--note <text>", "why")
      .addHelpText("after", examples('intray mailbox task cancel TASK_ID --note "No longer needed"'))
      .action(tasks.cancel),
};

/** These are also at `intray task`, where a person looks for them. */
const steeringCommands: Declarations = {
  log: (command) =>
    command
      .description("show what a task's agent has said and done; only the worker's account can")
      .argument("<task-id>")
      .option("--follow", "go on printing until the task has finished")
      .addHelpText("after", examples("intray task log TASK_ID --follow"))
      .action(logs("log")),
  comment: (command) =>
    keyed(command)
      .description("correct or add to a task that has not finished; a comment never approves")
      .argument("[task-id]")
      .argument("[text]")
      .addHelpText("after", examples('intray task comment TASK_ID "Leave the public API as it is"'))
      .action(tasks.comment),
  retry: (command) =>
    keyed(command)
      .description("repeat a task that did not complete, with the dependents that it failed")
      .argument("[task-id]")
      .action(tasks.retry),
};

const workerCommands: Declarations = {
  claim: (command) =>
    keyed(command)
      .description("take and start the oldest task that waits for this mailbox")
      .option("--wait-seconds <n>", "wait up to 50 s for one")
      .option(...lease)
      .option("--from <peer>", "only from this requester; repeatable", repeated)
      .addHelpText("after", examples("intray mailbox task claim --wait-seconds 50 --lease-seconds 300"))
      .action(tasks.claim),
  update: (command) =>
    change(command)
      .description("report on a task that you work on")
      .option("--action <action>", workerActions.join(", "))
      .option("--note <text>", "a milestone, the exact proposal, the question, or why it failed")
      .option("--progress <percent>", "0 to 100")
      .option("--result <text>", "with complete")
      .addOption(textFile("result"))
      .option(...attach, repeated)
      .option("--link <label=url>", "with progress or complete; repeatable", link)
      .option("--option <text>", "with request_input: a choice; repeatable", repeated)
      .option(...lease)
      .option(...attempt)
      .addHelpText(
        "after",
        examples(
          'intray mailbox task update TASK_ID --action progress --progress 50 --note "Half is read"',
          'intray mailbox task update TASK_ID --action request_approval --note "Deploy 4f2a to staging"',
          "intray mailbox task update TASK_ID --action complete --result-file review.md",
          "intray mailbox task update --file update.json",
        ),
      )
      .action(tasks.update),
  renew: (command) =>
    command
      .description("show that you are still working on a leased task")
      .argument("<task-id>")
      .option(...attempt)
      .action(tasks.renew),
};

const fileCommands: Declarations = {
  attach: (command) =>
    command
      .description("add files to a task that has not finished")
      .argument("<task-id>")
      .argument("<files...>")
      .option(...attempt)
      .action(files("attach")),
  download: (command) =>
    command
      .description("save a task's files, and its dependencies'; nothing is overwritten")
      .argument("<task-id>")
      .argument("[names...]", "only the files with these names or ids")
      .option("--out <dir>", "where to put them (default: task-TASK_ID)")
      .addHelpText("after", examples("intray mailbox task download TASK_ID report.pdf --out ."))
      .action(files("download")),
};

export function addTaskCommands(task: Command): void {
  task.description("send, follow and work on tasks");
  addCommands(task, { ...requesterCommands, ...steeringCommands, ...workerCommands, ...fileCommands });
}

export function addSteeringCommands(task: Command): void {
  task.description("watch, correct and retry a task").addOption(credentialFlag());
  addCommands(task, steeringCommands);
}
