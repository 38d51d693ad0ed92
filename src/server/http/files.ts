import { Readable } from "node:stream";
import contentDisposition from "content-disposition";
import type { FastifyReply, FastifyRequest } from "fastify";
import { IntrayError } from "../../contract/errors.ts";
import { fileOperations } from "../../contract/files.ts";
import { parse } from "../../contract/parse.ts";
import { fileRoutes } from "../../contract/routes.ts";
import { ByteBudget } from "../../services/calls/byte-budget.ts";
import type { Call, Caller } from "../../services/calls/call.ts";
import { admit } from "../../services/calls/perform.ts";
import { downloadFile } from "../../services/files/download.ts";
import { uploadFile } from "../../services/files/upload.ts";
import type { Site } from "../site.ts";
import { argumentsOf, routePattern } from "./api.ts";
import { callOf } from "./calls.ts";

/** Whatever a file holds, a browser may only save it. */
const neverAPage = {
  "content-type": "application/octet-stream",
  "x-content-type-options": "nosniff",
  "content-security-policy": "sandbox; default-src 'none'",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

export function addFiles(site: Site): void {
  const { services } = site;
  const discarding = new ByteBudget(Number.POSITIVE_INFINITY);

  /**
   * Closing a socket with bytes unread would reset it, and the sender would never see its refusal. So the rest
   * is read, at a pace at which hundreds of refused uploads do not hold up other requests.
   */
  async function discardRest(body: Readable): Promise<void> {
    try {
      for await (const { length } of body) {
        await discarding.take(length);
        discarding.giveBack(length);
      }
    } catch {
      // The sender has hung up, which ends the job just as well.
    }
  }

  async function admitted(request: FastifyRequest, reply: FastifyReply): Promise<Call<Caller>> {
    const call = await callOf(site, request, reply);
    admit(services, "agent or person", call.caller);
    return call as Call<Caller>;
  }

  site.app.register(async (files) => {
    // Leaves the body in the socket, to be read as fast as it can be stored.
    files.removeAllContentTypeParsers();
    files.addContentTypeParser("*", (_, __, done) => done(null));

    files.post(routePattern(fileRoutes.upload), { config: { streamsBody: true } }, async (request, reply) => {
      const size = Number(request.headers["content-length"] ?? 0);
      try {
        const call = await admitted(request, reply);
        const upload = parse(fileOperations.upload_file.input, argumentsOf(request));
        return await uploadFile(
          services,
          upload,
          { size, bytes: request.raw.iterator({ destroyOnReturn: false }) },
          call,
        );
      } catch (error) {
        void discardRest(request.raw);
        throw request.raw.errored ? new IntrayError("invalid_argument", "The upload was cut off.") : error;
      }
    });

    files.get(routePattern(fileRoutes.download), async (request, reply) => {
      const call = await admitted(request, reply);
      const { task_id, file_id } = parse(fileOperations.download_file.input, argumentsOf(request));
      const { file, bytes } = await downloadFile(services, call, task_id, file_id);
      return reply
        .headers({
          ...neverAPage,
          "content-length": file.size,
          "content-disposition": contentDisposition(file.name),
        })
        .send(Readable.from(bytes, { objectMode: false }));
    });
  });
}
