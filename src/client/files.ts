import type { IncomingMessage } from "node:http";
import { IntrayError } from "../contract/errors.ts";
import type { UploadedFile } from "../contract/files.ts";
import { fileRoutes } from "../contract/routes.ts";
import { type CallOptions, fromReply, toRequest, withKey } from "./methods.ts";
import { type Open, wholeReply } from "./node-transport.ts";
import { type RetryOptions, retrying } from "./retry.ts";

export interface UploadArguments {
  task_id: string;
  name: string;
  /** From memory, or from disk with `await fs.openAsBlob(path)`. A retry reads it again. */
  content: Blob | Uint8Array | string;
  attempt?: number;
  request_key?: string;
}

export interface UploadOptions extends CallOptions {
  onProgress?(bytesSent: number): void;
}

export interface FileMethods {
  uploadFile(args: UploadArguments, options?: UploadOptions): Promise<UploadedFile>;
  /** Gives a stream of the bytes, which fails if they are cut short. */
  downloadFile(args: { task_id: string; file_id: string }, options?: CallOptions): Promise<IncomingMessage>;
}

const { upload, download } = fileRoutes;

export function fileMethods(open: Open, retry: RetryOptions): FileMethods {
  return {
    async uploadFile({ content, ...args }, { signal, onProgress } = {}) {
      const { pipeline } = await import("node:stream/promises");
      const blob = content instanceof Blob ? content : new Blob([content]);
      // Written as a GET, which puts the arguments in the query.
      const request = {
        ...toRequest({ ...upload, method: "GET" }, withKey(upload, args), signal),
        method: upload.method,
      };

      async function* counted(): AsyncGenerator<Uint8Array> {
        // In slices, because Node's stream of a file's Blob reads ahead without limit.
        for (let sent = 0; sent < blob.size; ) {
          const piece = new Uint8Array(
            await blob
              .slice(sent, sent + 2 ** 20)
              .arrayBuffer()
              .catch(unreadable),
          );
          yield piece;
          sent += piece.length;
          onProgress?.(sent);
        }
      }

      return retrying(retry, signal, async () => {
        const { sent, reply } = open(request, {
          "content-type": "application/octet-stream",
          "content-length": blob.size,
        });
        // A refusal can come before the last byte has gone, and then it is the reply that counts.
        const answer = reply.then(wholeReply);
        try {
          return fromReply(
            await Promise.race([answer, pipeline(counted, sent).then(() => answer)]),
          ) as UploadedFile;
        } finally {
          if (!sent.writableFinished) sent.destroy();
        }
      });
    },

    downloadFile: async (args, { signal } = {}) =>
      retrying(retry, signal, async () => {
        const { sent, reply } = open(toRequest(download, args, signal));
        sent.end();
        const bytes = await reply;
        if (bytes.statusCode !== 200) fromReply(await wholeReply(bytes));
        return bytes;
      }),
  };
}

function unreadable(): never {
  throw new IntrayError(
    "invalid_argument",
    "The file could not be read, or changed while it was being sent.",
  );
}
