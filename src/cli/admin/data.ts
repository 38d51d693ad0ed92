import { resolve } from "node:path";
import type { Command } from "commander";
import * as backups from "../../store/backups/backup.ts";
import { copyData } from "../../store/backups/copy.ts";
import { findKey } from "../../store/encryption/keys.ts";
import * as rotation from "../../store/encryption/rotation.ts";
import { checkPostgresUrl, copiesBeforeUpgrades } from "../../store/location.ts";
import type { Progress } from "../../store/schema/pages.ts";
import { hideFromAgents } from "../../worker/local-secrets.ts";
import { currentData, noteMove } from "../moved-data.ts";
import { show } from "../terminal/output.ts";
import { bar, reporting } from "../terminal/progress.ts";
import { lines } from "../terminal/text.ts";
import { existingData } from "./services.ts";

function withProgress<Result>(work: (progress: Progress) => Promise<Result>): Promise<Result> {
  return reporting((report) =>
    work((done, total) => report(`${bar(done / total)} ${done} of ${total} rows`)),
  );
}

export async function backUp(name: string, _: object, command: Command): Promise<void> {
  const [options, file] = [await existingData(command), resolve(name)];
  const { rows, keyFile } = await withProgress((progress) => backups.backUp(options, file, progress));
  if (keyFile) hideFromAgents([keyFile]);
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
  const options = currentData(command);
  const rows = await withProgress((progress) => backups.restore(options, resolve(file), progress));
  const [place, flag] = options.database ? ["PostgreSQL", "--database"] : [options.data, "--data"];
  show({ rows }, () =>
    lines(
      `Restored ${rows} rows into ${place}. Give serve the same ${flag}.`,
      "Unfinished tasks are held, since they may have been done after the backup, and revoked credentials work again.",
      "Each owner reviews both on the website's home page, or you can with `intray admin account release`.",
    ),
  );
}

export async function copy({ to }: { to: string }, command: Command): Promise<void> {
  checkPostgresUrl(to, "--to");
  const options = await existingData(command);
  const rows = await withProgress((progress) => copyData(options, to, progress));
  noteMove(options);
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
  hideFromAgents([keyFile]);
  show({ key_file: keyFile, rows }, () =>
    lines(
      `Encrypted ${rows} rows under the new key, which is in ${keyFile}.`,
      newKeyFile && "Start every server with that key. Keep the old one for as long as you keep old backups.",
      ...copiesBeforeUpgrades(options.data).map(
        (copy) => `The old key still opens ${copy}, which is from before an upgrade. Delete it if you can.`,
      ),
    ),
  );
}
