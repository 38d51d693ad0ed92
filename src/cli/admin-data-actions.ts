import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { z } from "zod";
import * as field from "../contract/fields.ts";
import { SECOND } from "../contract/limits.ts";
import { parse } from "../contract/parse.ts";
import * as removal from "../services/operator/remove-account.ts";
import { resetSignIn } from "../services/sign-in/reset.ts";
import { findKey } from "../store/keys.ts";
import { storedVersion } from "../store/migrations.ts";
import { databaseFile, openEngine, type StoreOptions } from "../store/store.ts";
import * as backups from "../store/upkeep/backup.ts";
import { copyData } from "../store/upkeep/copy.ts";
import type { Progress } from "../store/upkeep/pages.ts";
import * as rotation from "../store/upkeep/rotation.ts";
import { accountOf } from "./admin/accounts.ts";
import { withServices } from "./admin/services.ts";
import { storeOptions } from "./flags.ts";
import { readPassword } from "./input.ts";
import { mistake } from "./terminal/failure.ts";
import { askedForJson, show, tell } from "./terminal/output.ts";
import { bar, statusLine } from "./terminal/progress.ts";
import { lines } from "./terminal/text.ts";

/** A line that is rewritten on a terminal. A log gets one every few seconds instead. */
async function reporting<Result>(work: (report: (text: string) => void) => Promise<Result>): Promise<Result> {
  const line = statusLine();
  let toldAt = Date.now();
  try {
    return await work((text) => {
      line.set(text);
      if (process.stderr.isTTY || askedForJson() || Date.now() - toldAt < 5 * SECOND) return;
      toldAt = Date.now();
      tell(text);
    });
  } finally {
    line.clear();
  }
}

function withProgress<Result>(work: (progress: Progress) => Promise<Result>): Promise<Result> {
  return reporting((report) =>
    work((done, total) => report(`${bar(done / total)} ${done} of ${total} rows`)),
  );
}

/** A mistyped folder or database must not yield an empty backup. */
async function existingData(command: Command): Promise<StoreOptions> {
  const options = storeOptions(command);
  if (options.database || existsSync(databaseFile(options.data))) {
    const engine = await openEngine(options);
    if (await storedVersion(engine).finally(engine.close)) return options;
  }
  const place = options.database ? "That database" : options.data;
  throw mistake(`${place} holds no Intray data. Give the --data or --database that serve uses.`);
}

export async function backUp(name: string, _: object, command: Command): Promise<void> {
  const [options, file] = [await existingData(command), resolve(name)];
  const { rows, keyFile } = await withProgress((progress) => backups.backUp(options, file, progress));
  show({ file, key_file: keyFile ?? null, rows }, () =>
    lines(
      `Saved ${rows} rows in ${file}.`,
      keyFile
        ? `Its key is in ${keyFile}. Keep the two in different places: restoring needs both.`
        : "Restoring it needs the key that you supplied.",
    ),
  );
}

export async function restore(file: string, _: object, command: Command): Promise<void> {
  const options = storeOptions(command);
  const rows = await withProgress((progress) => backups.restore(options, resolve(file), progress));
  show({ rows }, () =>
    lines(
      `Restored ${rows} rows into ${options.database ? "PostgreSQL" : options.data}.`,
      "Tasks and credentials are as they were at the backup. Review both before you let workers back in.",
    ),
  );
}

export async function copy({ to }: { to: string }, command: Command): Promise<void> {
  if (!/^postgres(ql)?:\/\//.test(to)) throw mistake("--to must be a URL like postgres://user@host/name.");
  const options = await existingData(command);
  const rows = await withProgress((progress) => copyData(options, to, progress));
  show({ rows }, () =>
    lines(
      `Copied ${rows} rows. From now on, give serve and admin that URL as --database.`,
      `Every server needs the key that is in ${findKey(options)?.origin}.`,
    ),
  );
}

export async function rotateKey({ newKeyFile }: { newKeyFile?: string }, command: Command): Promise<void> {
  const options = await existingData(command);
  const { rows, keyFile } = await withProgress((progress) =>
    rotation.rotateKey(options, newKeyFile && resolve(newKeyFile), progress),
  );
  show({ key_file: keyFile, rows }, () =>
    lines(
      `Encrypted ${rows} rows under the new key, which is in ${keyFile}.`,
      newKeyFile && "Start every server with that key. Keep the old one for as long as you keep old backups.",
    ),
  );
}

export async function resetPassword(
  flags: { email: string; passwordStdin?: boolean },
  command: Command,
): Promise<void> {
  const account = await withServices(command, async (services) => {
    const { email } = await accountOf(services, flags.email);
    const { password } = parse(z.object({ password: field.password }), {
      password: await readPassword(flags),
    });
    await resetSignIn(services, { email, password });
    return accountOf(services, flags.email);
  });
  show(account, () => `${account.email} has a new password and no passkeys, and is signed out everywhere.`);
}

export function removeAccount(flags: { email: string; yes?: boolean }, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const { account_id, email, usage } = await accountOf(services, flags.email);
    if (!flags.yes)
      await confirm(`This erases ${email}, its mailboxes and its ${usage.tasks} tasks for good.`);
    const { erased, failed } = await reporting((report) =>
      removal.removeAccount(services, account_id, (soFar) =>
        report(`${soFar.erased} of ${usage.tasks} tasks`),
      ),
    );
    show({ account_id, email, tasks_erased: erased, tasks_failed: failed }, () =>
      lines(
        `Removed ${email} and erased its ${erased} tasks.`,
        failed > 0 && `${failed} tasks that others had sent it have failed, and their requesters were told.`,
      ),
    );
  });
}

async function confirm(warning: string): Promise<void> {
  if (!process.stdin.isTTY) throw mistake(`${warning} Add --yes if you mean it.`);
  const [clack, { answerTo }] = await Promise.all([
    import("@clack/prompts"),
    import("./terminal/questions.ts"),
  ]);
  const question = { message: `${warning} Go on?`, initialValue: false, output: process.stderr };
  if (!(await answerTo(clack.confirm(question)))) throw mistake("Nothing was removed.");
}
