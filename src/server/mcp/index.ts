import { IntrayError } from "../../contract/errors.ts";
import { agentCall } from "../http/calls.ts";
import { lazily } from "../lazily.ts";
import type { Site } from "../site.ts";

export function addMcp(site: Site): void {
  const endpoint = lazily(async () => (await import("./endpoint.ts")).createEndpoint(site.services));
  site.app.all("/mcp", async (request, reply) => {
    const call = await agentCall(site, request, reply).catch((error: unknown) => {
      if (error instanceof IntrayError) reply.header("www-authenticate", site.signIn.challenge);
      throw error;
    });
    return (await endpoint())(request, reply, call);
  });
}
