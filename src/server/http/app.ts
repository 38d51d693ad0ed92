import { isIP } from "node:net";
import Fastify, {
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
} from "fastify";
import { errorStatuses, IntrayError } from "../../contract/errors.ts";
import { limits, MINUTE, MiB } from "../../contract/limits.ts";
import { refusalFor } from "../../services/calls/perform.ts";
import type { Services } from "../../services/services.ts";
import type { ServerOptions } from "../options.ts";

/** A Fastify app with the guards and the error shape that every route shares. */
export function createApp(services: Services, { trustProxy }: ServerOptions): FastifyInstance {
  const refuse = (error: unknown, _: FastifyRequest, reply: FastifyReply): void => {
    sendError(reply, refusalFor(services, inOurWords(error)));
  };
  const app = Fastify({
    bodyLimit: limits.bodyBytes,
    requestTimeout: 15 * MINUTE,
    trustProxy: trustProxy?.length ? trustProxy : false,
    return503OnClosing: false,
    routerOptions: { maxParamLength: 1000 },
    frameworkErrors: refuse,
  });

  // Each adapter decodes a body itself, because each protocol has its own error for a bad one.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(["application/json"], { parseAs: "buffer" }, (_, body, done) => done(null, body));
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_, body, done) => done(null, body));
  app.addHook("onRequest", (request, _, done) => done(foreignRequest(services.url, request)));
  app.setErrorHandler(refuse);
  return app;
}

function sendError(reply: FastifyReply, error: IntrayError): void {
  if (error.details.retry_after !== undefined) reply.header("retry-after", error.details.retry_after);
  if (error.code === "unauthenticated" && !reply.hasHeader("www-authenticate"))
    reply.header("www-authenticate", "Bearer");
  reply.code(errorStatuses[error.code]).send(error.toJSON());
}

export function inOurWords(error: unknown): unknown {
  const { statusCode = 500, code, message } = error as FastifyError;
  if (error instanceof IntrayError || statusCode >= 500) return error;
  if (statusCode === 413) {
    return new IntrayError("too_large", `A request's body may be at most ${limits.bodyBytes / MiB} MiB.`);
  }
  return new IntrayError(
    "invalid_argument",
    code?.startsWith("FST_") ? message : "The request is malformed.",
  );
}

/** Monitors may use any host name for these, which is safe: /healthz reveals nothing, and /metrics needs a token. */
const monitored = ["/healthz", "/metrics"];

/** Stops another site's pages from using a visitor's browser to reach us, by DNS rebinding or directly. */
function foreignRequest(
  url: string,
  { url: path, headers: { host = "", origin } }: FastifyRequest,
): IntrayError | undefined {
  if (!url.endsWith(`//${host}`) && !isOurHost(url, host) && !monitored.includes(path)) {
    return new IntrayError(
      "forbidden",
      "Intray does not answer to this host name. Start it with --url set to this address.",
    );
  }
  if (origin !== undefined && origin !== url && origin !== `http://${host}`) {
    return new IntrayError("forbidden", "This request came from another site's page.");
  }
  return undefined;
}

/** Rebinding needs a name that someone else controls, which an IP address and localhost are not. */
function isOurHost(url: string, host: string): boolean {
  const name = host.replace(/:\d+$/, "").toLowerCase();
  return name === "localhost" || isIP(name.replace(/^\[|\]$/g, "")) !== 0 || name === new URL(url).hostname;
}
