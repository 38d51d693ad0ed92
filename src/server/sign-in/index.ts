import type { FastifyReply, FastifyRequest } from "fastify";
import type { Agent, Person } from "../../services/call.ts";
import type { Services } from "../../services/services.ts";
import { webHeaders } from "../http/web-standard.ts";
import { lazily, type Site } from "../site.ts";

export const clientAddressHeader = "x-intray-client-address";

/** Says who is calling. better-auth is loaded by the first person to come, and never on an agent's path. */
export class SignIn {
  readonly #auth = lazily(async () => (await import("./auth.ts")).createAuth(this.services));

  constructor(private readonly services: Services) {}

  agentOf(token: string): Promise<Agent> {
    return this.services.agents.byToken(token);
  }

  /** The WWW-Authenticate header of a 401 from the MCP endpoint. */
  get challenge(): string {
    return "Bearer";
  }

  async personOf(request: FastifyRequest, reply: FastifyReply): Promise<Person | undefined> {
    const auth = await this.#auth();
    const { headers, response } = await auth.api.getSession({
      headers: webHeaders(request),
      returnHeaders: true,
    });
    for (const renewed of headers.getSetCookie()) reply.header("set-cookie", renewed);
    return response ? { kind: "person", id: response.user.id } : undefined;
  }

  addRoutes({ app }: Site): void {
    app.route({
      method: ["GET", "POST"],
      url: "/api/auth/*",
      handler: async (request) => {
        const headers = webHeaders(request);
        headers.set(clientAddressHeader, request.ip);
        const { method, url, body } = request;
        const auth = await this.#auth();
        return auth.handler(
          new Request(this.services.url + url, { method, headers, body: body as Uint8Array | undefined }),
        );
      },
    });
  }
}
