import { type Command, Option } from "commander";
import { permissions } from "../../contract/statuses.ts";
import { addStoreFlags, listed, setting } from "../flags.ts";
import { examples } from "../terminal/output.ts";

const accounts = (): Promise<typeof import("./accounts.ts")> => import("./accounts.ts");
const mailboxes = (): Promise<typeof import("./mailboxes.ts")> => import("./mailboxes.ts");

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
  addAccountCommands(admin.command("account").description("people's accounts"));
  addMailboxCommands(admin.command("mailbox").description("agents' mailboxes"));
  addCredentialCommands(admin.command("credential").description("the tokens that agents use"));
}

function addAccountCommands(account: Command): void {
  account
    .command("create")
    .description("make a person's account")
    .requiredOption("--email <address>", "what they sign in with")
    .option("--password-stdin", "read the password from standard input instead of asking")
    .option("--plan <plan>", "standard or max (default: max for the first account, then standard)")
    .action(async (flags, command) => (await accounts()).create(flags, command));
  account
    .command("list")
    .description("list the accounts, with their plans and usage")
    .action(async (_, command) => (await accounts()).list(command));
  account
    .command("plan")
    .description("move an account to another plan")
    .requiredOption("--email <address>", "the account")
    .requiredOption("--plan <plan>", "standard or max")
    .action(async (flags, command) => (await accounts()).changePlan(flags, command));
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
  ).action(async (flags, command) => (await mailboxes()).create(flags, command));
  mailbox
    .command("list")
    .description("list mailboxes, with their peers and permissions")
    .option("--account <email>", "only this owner's")
    .action(async (flags, command) => (await mailboxes()).list(flags, command));
  mailbox
    .command("pair")
    .description("let two mailboxes send each other tasks and messages")
    .argument(...mailboxArgument)
    .argument("<other>", "the same")
    .action(async (one, other, _, command) => (await mailboxes()).pair(one, other, command));
  mailbox
    .command("permissions")
    .description("show or change what a mailbox may do with queues")
    .argument(...mailboxArgument)
    .addOption(permissionFlag("--grant", "add"))
    .addOption(permissionFlag("--revoke", "take away"))
    .action(async (name, flags, command) => (await mailboxes()).changePermissions(name, flags, command));
}

function addCredentialCommands(credential: Command): void {
  addCredentialFlags(
    credential
      .command("create")
      .description("print another credential file for a mailbox")
      .argument(...mailboxArgument)
      .option("--name <name>", "what to call it in lists"),
  ).action(async (name, flags, command) => (await mailboxes()).createCredential(name, flags, command));
  credential
    .command("list")
    .description("list credentials, and when each was last used")
    .argument("[mailbox]", "only this mailbox's")
    .action(async (name, _, command) => (await mailboxes()).listCredentials(name, command));
  credential
    .command("revoke")
    .description("end a credential; a running server refuses it within a second")
    .argument("<credential-id>", "from `credential list`")
    .action(async (id, _, command) => (await mailboxes()).revokeCredential(id, command));
}
