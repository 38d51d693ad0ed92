import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { readText } from "../../contract/json.ts";
import { KiB, limits, SECOND } from "../../contract/limits.ts";
import { ifPresent } from "../state/state.ts";
import { allow, unlessAborted } from "../system/signals.ts";
import { keepTail, paragraphs, tail } from "../system/text.ts";
import { fetchInputs } from "../tasks/inputs.ts";
import type { Job } from "../tasks/job.ts";
import { stageFiles } from "../tasks/outputs.ts";
import { programFor } from "./program.ts";

/** Runs a plain program: the request is its standard input, and its standard output is the result. */
export async function runCommand(job: Job): Promise<void> {
  const { entry, family, signal, task, worker } = job;
  await fetchInputs(job);
  signal.throwIfAborted();
  const attachList = `${worker.journal.outbox(entry)}.list`;
  const child = family.start(
    programFor(job, {
      env: {
        INTRAY_TASK_ID: task.task_id,
        INTRAY_TASK_TITLE: task.title.replaceAll("\0", ""),
        INTRAY_REQUESTER_ID: task.requester_id,
        INTRAY_INSTRUCTIONS: worker.config.instructions,
        INTRAY_INPUTS: worker.journal.inputs(entry),
        INTRAY_ATTACH: attachList,
      },
    }),
  );
  child.stdin.end(task.request);
  const errors = keepTail(child.stderr);
  const chunks: Buffer[] = [];
  let size = 0;
  child.stdout.on("data", (chunk: Buffer) => {
    if (size <= limits.resultBytes) chunks.push(chunk);
    size += chunk.length;
  });

  try {
    const closed = new Promise((resolve) => child.on("close", resolve));
    const [status, killedBy] = await unlessAborted(signal, once(child, "exit"));
    // Whatever it left running holds its output open.
    await family.end();
    await allow(5 * SECOND, closed);

    const output = Buffer.concat(chunks);
    if (status !== 0) {
      const ending = killedBy ? `was ended by ${killedBy}` : `exited with status ${status}`;
      throw new Error(paragraphs(`The command ${ending}.`, errors(), tail(output.toString().trim())));
    }
    if (size > limits.resultBytes) {
      throw new Error(
        `The command ran to its end but printed ${size} bytes, and a result holds ${limits.resultBytes / KiB} ` +
          "KiB. Have it write a file, and name that file in $INTRAY_ATTACH.",
      );
    }
    const result = readText(output, "The command's output");
    if (!/\S/.test(result)) throw new Error(paragraphs("The command printed no result.", errors()));
    const named = ifPresent(() => readText(readFileSync(attachList), "$INTRAY_ATTACH")) ?? "";
    await stageFiles(job, named.split(/\r?\n/).filter(Boolean));
    job.settle({ action: "complete", result });
  } finally {
    rmSync(attachList, { force: true });
  }
}
