import { createHash, randomUUID } from "node:crypto";
import { createReadStream, existsSync, openAsBlob, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fenced } from "../../contract/fenced.ts";
import { limits } from "../../contract/limits.ts";
import { describeDiff } from "../../contract/proposed-diff.ts";
import { type Change, writePatch } from "../checkout/changes.ts";
import { paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";

/** Attaches the diff of a change, and names it in the proposal by its hash. It is also quoted there if it fits. */
export async function withDiff(job: Job, proposal: string, change: Change, commit: string): Promise<string> {
  const { taskId: task_id, attempt } = job.entry;
  const patch = join(job.scratch, `${randomUUID()}.patch`);
  await writePatch(change, patch, { findRenames: true });
  if (!existsSync(patch)) return paragraphs(proposal, "No file differs from your own commit.");

  const digest = createHash("sha256");
  await pipeline(createReadStream(patch), digest);
  const diff = { name: `proposed-${commit.slice(0, 12)}.patch`, sha256: digest.digest("hex") };
  if (!job.task.files?.some(({ name, sha256 }) => name === diff.name && sha256 === diff.sha256)) {
    const upload = {
      task_id,
      attempt,
      name: diff.name,
      request_key: randomUUID(),
      content: await openAsBlob(patch),
    };
    await job.assignment.sideStep((client, options) => client.uploadFile(upload, options));
  }
  const named = paragraphs(proposal, describeDiff(diff));
  if (statSync(patch).size > limits.noteBytes) return named;
  const whole = paragraphs(named, fenced(readFileSync(patch, "utf8").replace(/\n$/, ""), "diff"));
  return Buffer.byteLength(whole) <= limits.noteBytes ? whole : named;
}
