import { randomBytes } from "node:crypto";
import { createClient } from "../../src/client/index.ts";
import { limits, MiB } from "../../src/contract/limits.ts";
import { request, result } from "../drivers/driver.ts";
import { median, milliseconds, rounded, times } from "../support/numbers.ts";
import { residentMegabytes } from "../support/processes.ts";
import { atMost, type Section } from "../support/report.ts";
import { startIntray } from "../support/servers.ts";

export async function workflows(): Promise<Section> {
  const intray = await startIntray();
  const [requester, worker] = [createClient(intray.requester), createClient(intray.worker)];
  const send = (depends_on?: string[]): Promise<{ task_id: string }> =>
    requester.createTask({ recipient_id: intray.worker.mailbox_id, title: "A task", request, depends_on });

  const { task_id } = await send();
  await requester.uploadFile({ task_id, name: "small", content: request });
  const before = residentMegabytes(intray.pid);
  let peak = before;
  const watching = setInterval(() => {
    peak = Math.max(peak, residentMegabytes(intray.pid));
  }, 5);
  const content = new Blob([randomBytes(limits.fileBytes)]);
  let file_id = "";
  const upload = await milliseconds(async () => {
    ({ file_id } = await requester.uploadFile({ task_id, name: "large", content }));
  });
  const download = await milliseconds(async () => {
    let size = 0;
    for await (const piece of await worker.downloadFile({ task_id, file_id })) size += piece.length;
    if (size !== content.size) throw new Error(`Downloaded ${size} bytes of ${content.size}`);
  });
  clearInterval(watching);

  async function release(dependents: number): Promise<number> {
    const { task_id } = await send();
    const made = await Promise.all(times(dependents, () => send([task_id])));
    const last = made
      .map((task) => task.task_id)
      .sort()
      .at(-1) as string;
    await worker.updateTask({ task_id, revision: 1, action: "start" });
    return milliseconds(async () => {
      await worker.updateTask({ task_id, revision: 2, action: "complete", result });
      const { status } = await worker.getTask({ task_id: last, after_revision: 1, wait_seconds: 50 });
      if (status !== "submitted") throw new Error("A dependent is still blocked");
    });
  }
  const releases = [];
  for (const count of [100, 1000, 5000])
    releases.push({
      count,
      time: median([await release(count), await release(count), await release(count)]),
    });
  const [few, many] = releases.map(({ count, time }) => time / count) as [number, number];

  return {
    title: "Files and dependents",
    rows: [
      { name: `Upload ${limits.fileBytes / MiB} MiB`, ms: rounded(upload) },
      { name: "Download it", ms: rounded(download) },
      ...releases.map(({ count, time }) => ({
        name: `Release ${count.toLocaleString("en")} dependents`,
        ms: rounded(time),
      })),
    ],
    targets: [
      atMost("Rise in the server's memory over both, MB", peak - before, 50),
      atMost("Time for each of 1,000 dependents ÷ each of 100", many / few, 1.5),
    ],
  };
}
