import type { FastifyReply, FastifyRequest } from "fastify";
import type { Agent, Person } from "../../services/calls/call.ts";
import type { Services } from "../../services/services.ts";
import { accessTokenPrefix, agentOfAccessToken } from "../../services/sign-in/connectors.ts";
import { lazily } from "../lazily.ts";
import { challengeFor } from "./discovery.ts";
import { sessionOfRequest } from "./sessions.ts";

/** Says who is calling. better-auth issues cookies and tokens, but checking one takes only a query of ours. */
export class SignIn {
  readonly auth = lazily(async () => (await import("./auth.ts")).createAuth(this.services));

  constructor(private readonly services: Services) {}

  agentOf(token: string): Promise<Agent> {
    return token.startsWith(accessTokenPrefix)
      ? agentOfAccessToken(this.services, token)
      : this.services.agents.byToken(token);
  }

  /** The WWW-Authenticate header of a 401 from the MCP endpoint. */
  get challenge(): string {
    return challengeFor(this.services.url);
  }

  async personOf({ headers }: FastifyRequest, reply: FastifyReply): Promise<Person | undefined> {
    const session = await sessionOfRequest(this.services, headers);
    if (session?.dueForRenewal) {
      const renewal = await (await this.auth())({
        method: "GET",
        path: "/get-session",
        headers: { cookie: headers.cookie },
      });
      for (const renewed of renewal.headers.getSetCookie()) reply.header("set-cookie", renewed);
    }
    return session && { kind: "person", id: session.accountId, session: session.hash };
  }
}
