import type { Command } from "commander";
import { actionsOf, credentialFlag } from "../flags.ts";
import { examples } from "../terminal/output.ts";
import { addQueueCommands } from "./queue-commands.ts";
import { addTaskCommands } from "./task-commands.ts";

const run = actionsOf(() => import("./messages.ts"));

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
  addTaskCommands(mailbox.command("task").description("send, follow and work on tasks"));
  addQueueCommands(mailbox.command("queue").description("manage a profile queue, in A2A states"));

  mailbox.command("identity").description("show this mailbox and its peers").action(run("identity"));
  mailbox.command("invite").description("make an invitation for another mailbox").action(run("invite"));
  mailbox
    .command("pair")
    .description("pair with the mailbox that made an invitation")
    .argument("<invitation>")
    // One invitation in 64 starts with a dash.
    .allowUnknownOption()
    .action(run("pair"));
  mailbox
    .command("unpair")
    .description("end a pairing; tasks under way can still finish")
    .argument("<peer>", "its id or label")
    .action(run("unpair"));
  mailbox
    .command("send")
    .description("send a peer a message")
    .argument("<peer>", "its id or label")
    .argument("<text>", "put -- before text that starts with a dash")
    .option("--request-key <key>", "makes it safe to run this command again")
    .addHelpText("after", examples('intray mailbox send reviewer "The draft is ready" --request-key draft-1'))
    .action(run("send"));
  mailbox
    .command("reply")
    .description("reply to a message, once")
    .argument("<message-id>")
    .argument("<text>")
    .action(run("reply"));
  mailbox
    .command("read")
    .description("read messages and task notifications; reading changes nothing")
    .option("--after <sequence>", "the last next_sequence")
    .option("--wait-seconds <n>", "wait up to 50 s for one")
    .addHelpText("after", examples("intray mailbox read", "intray mailbox read --after 12 --wait-seconds 50"))
    .action(run("read"));
}
