import { type Command, Option } from "commander";
import { permissions } from "../../contract/statuses.ts";
import { actionsOf, addStoreFlags, listed, setting } from "../flags.ts";
import { examples } from "../terminal/output.ts";
import { addDataCommands } from "./data-commands.ts";

const accounts = actionsOf(() => import("./accounts.ts"));
const mailboxes = actionsOf(() => import("./mailboxes.ts"));
const services = actionsOf(() => import("./services.ts"));

export function addAdminCommands(admin: Command): void {
  addStoreFlags(
    admin.description("manage accounts, mailboxes and data, with or without a running server"),
  ).addHelpText(
    "after",
    examples(
      "intray admin account create --email owner@example.com",
      "intray admin mailbox create --account owner@example.com --label reviewer --out reviewer.json",
      "intray admin mailbox pair planner reviewer",
      "intray admin credential list reviewer",
    ),
  );
  admin.hook("postAction", services("hideData"));
  addAccountCommands(admin.command("account").description("people's accounts"));
  addMailboxCommands(admin.command("mailbox").description("agents' mailboxes"));
  addCredentialCommands(admin.command("credential").description("the tokens that agents use"));
  addDataCommands(admin);
}

function addAccountCommands(account: Command): void {
  account
    .command("create")
    .description("make a person's account")
    .requiredOption("--email <address>", "what they sign in with")
    .option("--password-stdin", "read the password from standard input instead of asking")
    .option("--plan <plan>", "standard, member or max (default: max for the first account, then member)")
    .action(accounts("create"));
  account
    .command("list")
    .description("list the accounts, with their plans and usage")
    .action(accounts("list"));
  account
    .command("plan")
    .description("move an account to another plan")
    .requiredOption("--email <address>", "the account")
    .requiredOption("--plan <plan>", "standard, member or max")
    .action(accounts("changePlan"));
  account
    .command("release")
    .description("after a restore, let an account's held tasks go on, and list its credentials")
    .requiredOption("--email <address>", "the account")
    .action(accounts("release"));
  account
    .command("operator")
    .description("make an account the operator, who invites people and sets plans, in place of the last")
    .requiredOption("--email <address>", "the account")
    .action(accounts("makeOperator"));
  account
    .command("reset-password")
    .description("set a new password, remove passkeys and end every sign-in; the owner is told")
    .requiredOption("--email <address>", "the account")
    .option("--password-stdin", "read the password from standard input instead of asking")
    .action(accounts("resetPassword"));
  account
    .command("remove")
    .description("erase an account with its mailboxes and the tasks that they asked for")
    .requiredOption("--email <address>", "the account")
    .option("--yes", "do not ask first")
    .action(accounts("remove"));
}

const mailboxArgument = ["<mailbox>", "its id, or its label if no other has it"] as const;

function permissionFlag(flag: string, description: string): Option {
  const choices = permissions.join(" or ");
  return new Option(`${flag} <permission>`, `${description}: ${choices}; repeatable`).argParser(listed);
}

function addCredentialFlags(command: Command): Command {
  return command
    .option("--out <file>", "save the credential in a new file that only you can read")
    .addOption(setting("--url <url>", "the address to put in it (default: where the server last ran)"));
}

function addMailboxCommands(mailbox: Command): void {
  addCredentialFlags(
    mailbox
      .command("create")
      .description("make a mailbox, and print its credential file")
      .requiredOption("--account <email>", "its owner")
      .requiredOption("--label <label>", "the name that its peers see")
      .addOption(permissionFlag("--permission", "grant")),
  ).action(mailboxes("create"));
  mailbox
    .command("list")
    .description("list mailboxes, with their peers and permissions")
    .option("--account <email>", "only this owner's")
    .action(mailboxes("list"));
  mailbox
    .command("pair")
    .description("let two mailboxes send each other tasks and messages")
    .argument(...mailboxArgument)
    .argument("<other>", "the same")
    .action(mailboxes("pair"));
  mailbox
    .command("permissions")
    .description("show or change what a mailbox may do with queues")
    .argument(...mailboxArgument)
    .addOption(permissionFlag("--grant", "add"))
    .addOption(permissionFlag("--revoke", "take away"))
    .action(mailboxes("changePermissions"));
}

function addCredentialCommands(credential: Command): void {
  addCredentialFlags(
    credential
      .command("create")
      .description("print another credential file for a mailbox")
      .argument(...mailboxArgument)
      .option("--name <name>", "what to call it in lists"),
  ).action(mailboxes("createCredential"));
  credential
    .command("list")
    .description("list credentials, and when each was last used")
    .argument("[mailbox]", "only this mailbox's")
    .action(mailboxes("listCredentials"));
  credential
    .command("revoke")
    .description("end a credential; a running server refuses it within a second")
    .argument("<credential-id>", "from `credential list`")
    .action(mailboxes("revokeCredential"));
}
