import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../contract/json.ts";
import { KiB, limits, MiB } from "../../contract/limits.ts";
import { Approvals } from "../approvals/approvals.ts";
import { networkFor } from "../approvals/hosts.ts";
import { openInside } from "../system/files.ts";
import { runToEnd } from "../system/run.ts";
import { keepTail, paragraphs, tail } from "../system/text.ts";
import { startAgent } from "../tasks/bounds.ts";
import { fetchInputs } from "../tasks/inputs.ts";
import type { Job } from "../tasks/job.ts";
import { stageFiles } from "../tasks/outputs.ts";
import { Trouble, troubleIn } from "../trouble.ts";

/** The status with which a program says "not now, try again later", from sysexits.h. */
const temporaryFailure = 75;

/** Runs a plain program: the request is its standard input, and its standard output is the result. */
export async function runCommand(job: Job): Promise<void> {
  const { entry, task, worker } = job;
  await fetchInputs(job);
  const comments = task.comments?.map(({ text }) => text) ?? [];
  entry.commentsRead = comments.length;
  const temporary = join(job.scratch, "tmp");
  mkdirSync(temporary, { recursive: true });
  const attachList = join(temporary, `attach-${randomUUID()}`);
  const exited = new AbortController();
  const approvals = new Approvals(job, () => ({ over: exited.signal }));
  const env = {
    INTRAY_TASK_ID: task.task_id,
    INTRAY_TASK_TITLE: task.title.replaceAll("\0", ""),
    INTRAY_REQUESTER_ID: task.requester_id,
    INTRAY_INSTRUCTIONS: worker.config.instructions,
    INTRAY_INPUTS: worker.journal.inputs(entry),
    INTRAY_ATTACH: attachList,
  };

  job.beginTurn();
  const child = await startAgent(job, { env }, networkFor(job, approvals)).catch((error) => {
    entry.due = true;
    throw error;
  });
  child.stdin.end(paragraphs(task.request, ...comments));
  const errors = keepTail([child.stderr]);
  child.stderr.on("data", (text: string) => job.log.say(text));
  job.lastWords = errors;
  const chunks: Buffer[] = [];
  let size = 0;
  child.stdout.on("data", (chunk: Buffer) => {
    if (size <= limits.resultBytes) chunks.push(chunk);
    size += chunk.length;
  });
  const { status, how } = await runToEnd(child, job.family, job.signal).finally(() => exited.abort());

  const output = Buffer.concat(chunks);
  if (status !== 0) {
    const said = paragraphs(errors(), tail(output.toString().trim()));
    const message = paragraphs(`The command ${how}.`, said, approvals.refusals.at(-1));
    const trouble = status === temporaryFailure ? new Trouble(message) : said.length < 500 && troubleIn(said);
    // Unless it asks for that, a command runs again only if it cannot have done anything outside its sandbox.
    const wasShutIn = worker.sandbox.confines && !entry.hosts && !entry.ask;
    entry.due = status === temporaryFailure ? !entry.ask : Boolean(trouble) && wasShutIn;
    throw trouble || new Error(message);
  }
  if (size > limits.resultBytes) {
    throw new Error(
      `The command ran to its end but printed ${size} bytes, and a result holds ${limits.resultBytes / KiB} ` +
        "KiB. Have it write a file, and name that file in $INTRAY_ATTACH.",
    );
  }
  const result = readText(output, "The command's output");
  if (!/\S/.test(result)) throw new Error(paragraphs("The command printed no result.", errors()));
  await stageFiles(job, existsSync(attachList) ? await namesIn(temporary, attachList) : []);
  job.finish(result);
}

async function namesIn(folder: string, list: string): Promise<string[]> {
  const file = await openInside({ folder }, list, MiB).catch(({ message }) => {
    throw new Error(`Cannot read $INTRAY_ATTACH: ${message}.`);
  });
  const bytes = await file.readFile().finally(() => file.close());
  return readText(bytes, "$INTRAY_ATTACH").split(/\r?\n/).filter(Boolean);
}
