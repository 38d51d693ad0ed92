import { hash, timingSafeEqual } from "node:crypto";
import type { FastifyInstance } from "fastify";
import { IntrayError } from "../../contract/errors.ts";
import type { Site } from "../site.ts";
import type { Metrics } from "./metrics.ts";

/** Comes before every other route. A hook is added only when it is asked for, so it costs nothing otherwise. */
export function addMonitoring(site: Site): void {
  const { app, services, options } = site;
  if (services.log.isLevelEnabled("debug")) logRequests(site);
  if (options.metricsToken) addMetrics(site, options.metricsToken);

  app.get("/healthz", async (_, reply) => {
    reply.header("cache-control", "no-store");
    await services.checkHealth();
    return { status: "ok" };
  });
}

/** Tells of each answered request. The route is its pattern, since an address can hold a secret. */
function onAnswer(
  app: FastifyInstance,
  hear: (
    answer: { method: string; route: string; status: number; ms: number },
    address: () => string,
  ) => void,
): void {
  app.addHook("onResponse", (request, { statusCode, elapsedTime }, done) => {
    const route = request.routeOptions.url ?? "none";
    hear({ method: request.method, route, status: statusCode, ms: elapsedTime }, () => request.ip);
    done();
  });
}

function logRequests({ app, services }: Site): void {
  onAnswer(app, (answer, address) =>
    services.log.debug({ ...answer, ms: Math.round(answer.ms), address: address() }, "Answered a request"),
  );
}

function addMetrics({ app, services }: Site, token: string): void {
  const digest = (text: string): Buffer => hash("sha256", text, "buffer");
  const expected = digest(token.trim());
  let metrics: Metrics;
  app.addHook("onReady", async () => {
    metrics = (await import("./metrics.ts")).createMetrics(services);
  });
  onAnswer(app, (answer) => metrics.count(answer));

  app.get("/metrics", async ({ headers }, reply) => {
    const sent = /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];
    if (!sent || !timingSafeEqual(digest(sent), expected)) {
      throw new IntrayError("unauthenticated", "Send the metrics token as Authorization: Bearer TOKEN.");
    }
    return reply.type(metrics.contentType).send(await metrics.report());
  });
}
