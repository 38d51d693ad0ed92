import { mkdirSync } from "node:fs";
import { linksToSaved } from "../checkout/dependencies.ts";
import { guardsInPlace } from "../checkout/workspace.ts";
import type { Network } from "../sandbox/proxy.ts";
import type { Child, Program } from "../system/processes.ts";
import { blameWorker } from "../trouble.ts";
import type { Job } from "./job.ts";

/** Starts the worker's agent or command on a task, inside the bounds that its mode sets. */
export async function startAgent(
  job: Job,
  { args = [], env = {} }: Partial<Pick<Program, "args" | "env">>,
  network: Network,
): Promise<Child> {
  const { entry, folder, home, worker } = job;
  const { checkout } = entry;
  const { config, executable, journal, sandbox } = worker;
  try {
    const inputs = journal.inputs(entry);
    // An answer may bring files later, and a sandbox can be shown only a folder that exists.
    if (config.agent !== "command") mkdirSync(inputs, { recursive: true });
    const root = checkout?.root ?? folder;
    const guards =
      checkout || !sandbox.confines
        ? { read: checkout?.objects ?? [], readOnly: [] }
        : await guardsInPlace(folder);
    const writes = config.sandbox !== "read-only";
    const links = checkout && linksToSaved(checkout, root, home);

    job.signal.throwIfAborted();
    const program = { executable, args: [...args, ...(config.args ?? [])], cwd: folder, env };
    return await sandbox.start(job.family, program, {
      scratch: job.scratch,
      home,
      read: [root, inputs, ...guards.read],
      write: writes ? [root] : [],
      readOnly: writes ? guards.readOnly : [],
      links,
      network,
    });
  } catch (error) {
    return blameWorker(error);
  }
}
