import type { Command } from "commander";
import { actionsOf } from "../flags.ts";
import { examples } from "../terminal/output.ts";

const actions = actionsOf(() => import("./data.ts"));

export function addDataCommands(admin: Command): void {
  admin
    .command("backup")
    .description("write a consistent backup, even while a server is busy")
    .argument("<file>", "a new file")
    .addHelpText("after", examples("intray admin backup backups/monday.db"))
    .action(actions("backUp"));
  admin
    .command("restore")
    .description("put a backup into a new folder or an empty database")
    .argument("<file>", "a file that backup wrote")
    .addHelpText("after", examples("intray admin restore backups/monday.db --data restored"))
    .action(actions("restore"));
  admin
    .command("copy")
    .description("move to PostgreSQL, keeping ids, tokens and cursors; stop the server first")
    .requiredOption("--to <url>", "an empty PostgreSQL database")
    .addHelpText("after", examples("intray admin copy --to postgres://intray@localhost/intray"))
    .action(actions("copy"));
  admin
    .command("rotate-key")
    .description("encrypt everything again under a new key; stop every server first")
    .option("--new-key-file <file>", "the new key, made if it does not exist (needed if you supply the key)")
    .addHelpText(
      "after",
      examples(
        "intray admin rotate-key",
        "intray admin rotate-key --key-file old.key --new-key-file new.key",
      ),
    )
    .action(actions("rotateKey"));
}
