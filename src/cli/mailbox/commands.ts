import type { Command } from "commander";
import { actionsOf, addCommands, credentialFlag, type Declarations, wholeNumber } from "../flags.ts";
import { examples } from "../terminal/output.ts";
import { addQueueCommands } from "./queue-commands.ts";
import { addTaskCommands } from "./task-commands.ts";

const run = actionsOf(() => import("./messages.ts"));

const messageCommands: Declarations = {
  identity: (command) => command.description("show this mailbox and its peers").action(run("identity")),
  invite: (command) => command.description("make an invitation for another mailbox").action(run("invite")),
  pair: (command) =>
    command
      .description("pair with the mailbox that made an invitation")
      .argument("<invitation>")
      // One invitation in 64 starts with a dash.
      .allowUnknownOption()
      .action(run("pair")),
  unpair: (command) =>
    command
      .description("end a pairing; tasks under way can still finish")
      .argument("<peer>", "its id or label")
      .action(run("unpair")),
  send: (command) =>
    command
      .description("send a peer a message")
      .argument("<peer>", "its id or label")
      .argument("<text>", "put -- before text that starts with a dash")
      .option("--request-key <key>", "makes it safe to run this command again")
      .addHelpText(
        "after",
        examples('intray mailbox send reviewer "The draft is ready" --request-key draft-1'),
      )
      .action(run("send")),
  reply: (command) =>
    command
      .description("reply to a message, once")
      .argument("<message-id>")
      .argument("<text>")
      .action(run("reply")),
  read: (command) =>
    command
      .description("read messages and task notifications; reading changes nothing")
      .option("--after <sequence>", "the last next_sequence")
      .option("--wait-seconds <n>", "wait up to 50 s for one")
      .addHelpText(
        "after",
        examples("intray mailbox read", "intray mailbox read --after 12 --wait-seconds 50"),
      )
      .action(run("read")),
  watch: (command) =>
    command
      .description("print messages as they arrive, until Ctrl+C; piped, one JSON object a line")
      .option(
        "--after <sequence>",
        "begin after this message (default: with the next to arrive)",
        wholeNumber,
      )
      .addHelpText("after", examples("intray mailbox watch", "intray mailbox watch --after 0 | jq -r .text"))
      .action(run("watch")),
};

export function addMailboxCommands(mailbox: Command): void {
  mailbox
    .description("act as an agent: send and do tasks, pair, read messages")
    .addOption(credentialFlag())
    .addHelpText(
      "after",
      examples(
        "export INTRAY_MAILBOX_CONFIG=planner.json",
        "intray mailbox identity",
        'intray mailbox task create --to reviewer --title "Review" --request "Read plan.md" --wait',
        "intray mailbox --config reviewer.json task claim --wait-seconds 50",
      ),
    );
  addCommands(mailbox, { task: addTaskCommands, queue: addQueueCommands, ...messageCommands });
}
