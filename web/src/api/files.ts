import { fromReply, toRequest, withKey } from "../../../src/client/methods.ts";
import { retrying } from "../../../src/client/retry.ts";
import type { Upload } from "../../../src/contract/files.ts";
import { limits } from "../../../src/contract/limits.ts";
import { fileRoutes } from "../../../src/contract/routes.ts";
import { formatBytes } from "../ui/format.ts";
import { retry } from "./client.ts";
import { fetchFromServer } from "./fetch.ts";

const { upload, download } = fileRoutes;

export function fileUrl(task_id: string, file_id: string): string {
  return toRequest(download, { task_id, file_id }).path;
}

export function fetchFile(url: string): Promise<Uint8Array<ArrayBuffer>> {
  return retrying(retry, undefined, async () => {
    const reply = await fetchFromServer(url);
    if (!reply.ok) fromReply({ status: reply.status, body: await reply.text() });
    return new Uint8Array(await reply.arrayBuffer());
  });
}

/** A browser may lose the server's early refusal of a big upload, so sizes are checked here too. */
export function checkSizes(files: Pick<File, "name" | "size">[]): void {
  const big = files.find(({ size }) => size > limits.fileBytes);
  if (big) throw new Error(`The file ${big.name} is over the limit of ${formatBytes(limits.fileBytes)}.`);
}

export async function uploadFile(file: File, to: Omit<Upload, "name">): Promise<void> {
  // Written as a GET, which puts the arguments in the query.
  const { path } = toRequest({ ...upload, method: "GET" }, withKey(upload, { ...to, name: file.name }));
  await retrying(retry, undefined, async () => {
    const headers = { "content-type": "application/octet-stream" };
    const reply = await fetchFromServer(path, { method: upload.method, headers, body: file });
    return fromReply({ status: reply.status, body: await reply.text() });
  });
}
