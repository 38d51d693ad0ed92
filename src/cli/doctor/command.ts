import type { Command } from "commander";
import { actionsOf, addStoreFlags, repeated } from "../flags.ts";
import { examples } from "../terminal/output.ts";

export function addDoctorCommand(doctor: Command): void {
  addStoreFlags(doctor)
    .description("check a server, a credential or a worker, and say what to do")
    .argument("[targets...]", "addresses, files or data folders (default: what is set up on this machine)")
    .option("--config <file>", "a credential file or a worker's configuration", repeated)
    .option("--url <url>", "a server", repeated)
    .addHelpText(
      "after",
      examples(
        "intray doctor",
        "intray doctor https://intray.example.com",
        "intray doctor reviewer.json worker.json",
      ),
    )
    .action(actionsOf(() => import("./doctor.ts"))("doctor"));
}
