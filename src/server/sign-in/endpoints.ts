import type { FastifyRequest } from "fastify";
import { IntrayError } from "../../contract/errors.ts";
import { KiB, MINUTE } from "../../contract/limits.ts";
import type { Person } from "../../services/calls/call.ts";
import { admit } from "../../services/calls/perform.ts";
import type { Services } from "../../services/services.ts";
import { countAttempt, type GuardedAction } from "../../services/sign-in/attempts.ts";
import { tidyUp } from "../../services/sign-in/connectors.ts";
import { callOf } from "../http/calls.ts";
import { addressOf } from "../http/unauthenticated.ts";
import type { Site } from "../site.ts";
import type { AuthRequest } from "./auth.ts";
import { authPath } from "./discovery.ts";
import { tieToBrowser } from "./sessions.ts";

export interface Exchange {
  services: Services;
  request: FastifyRequest;
  /** The signed-in caller. Throws if there is none. */
  person(): Promise<Person>;
  /** Asks better-auth. It gets the caller's cookie and origin, and nothing else that is not given here. */
  forward(parts?: Partial<AuthRequest>): Promise<Response>;
}

/** One of the few routes of better-auth that can be reached. It has dozens more, which we keep closed. */
export interface Endpoint {
  route: `${"GET" | "POST"} /${string}`;
  /** What each call counts as, for the caller's address. */
  counts?: GuardedAction;
  answer(exchange: Exchange): Promise<Response>;
}

const bodyBytes = 16 * KiB;

export function addEndpoints(site: Site, endpoints: Endpoint[]): void {
  const { app, services, signIn } = site;
  let tidiedAt = services.clock.elapsed();

  for (const { route, counts, answer } of endpoints) {
    const [method, path] = route.split(" ") as ["GET" | "POST", string];
    app.route({
      method,
      url: authPath + path,
      exposeHeadRoute: false,
      async handler(request, reply) {
        if (counts) countAttempt(services, counts, addressOf(request));
        if (request.body instanceof Uint8Array && request.body.length > bodyBytes) {
          throw new IntrayError("too_large", `This request's body may be at most ${bodyBytes / KiB} KiB.`);
        }
        // Only these requests create rows that expire, so one of them each minute erases the old ones.
        if (services.clock.elapsed() - tidiedAt >= MINUTE) {
          tidiedAt = services.clock.elapsed();
          await tidyUp(services);
        }
        const { cookie, origin } = request.headers;
        reply.header("cache-control", "no-store");
        return answer({
          services,
          request,
          async person() {
            const { caller } = await callOf(site, request, reply);
            admit(services, "person", caller);
            return caller as Person;
          },
          async forward(parts) {
            const response = await (await signIn.auth())({
              method,
              path,
              headers: { cookie, origin },
              ...parts,
            });
            await tieToBrowser(services, request.headers, response);
            return response;
          },
        });
      },
    });
  }
}
