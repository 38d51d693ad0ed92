import {
  createMcpHandler,
  isLegacyRequest,
  ProtocolErrorCode,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import { type Agent, type Call, callWith } from "../../services/calls/call.ts";
import { sharedByPack } from "../../services/calls/capacity.ts";
import type { Services } from "../../services/services.ts";
import { jsonBody } from "../http/calls.ts";
import { Cancellations } from "./cancellations.ts";
import { answerDirectCall, asDirectCall } from "./direct-calls.ts";
import { nameEvent } from "./events.ts";
import { createServer } from "./server.ts";

type Endpoint = (request: FastifyRequest, reply: FastifyReply, call: Call<Agent>) => Promise<unknown>;

function protocolError(code: number, message: string): object {
  return { jsonrpc: "2.0", id: null, error: { code, message } };
}

/** Serves both eras of the protocol without sessions, so that any server can take any request. */
export function createEndpoint(services: Services): Endpoint {
  const modern = createMcpHandler(
    ({ authInfo }) => createServer(services, authInfo?.extra?.call as Call<Agent>, "modern"),
    {
      legacy: "reject",
    },
  );

  const cancellations = new Cancellations();

  async function answer(request: Request, parsedBody: unknown, call: Call<Agent>): Promise<Response> {
    if (!(await isLegacyRequest(request, parsedBody))) {
      return modern.fetch(request, {
        parsedBody,
        authInfo: { token: "", clientId: call.caller.id, scopes: [], extra: { call } },
      });
    }
    // The SDK's own fallback would answer with an event stream, which plain HTTP clients cannot read.
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: undefined,
      enableJsonResponse: true,
    });
    return cancellations.during(call, parsedBody, async (cancellable) => {
      await createServer(services, cancellable).connect(transport);
      return transport.handleRequest(request, { parsedBody });
    });
  }

  return async (request, reply, call) => {
    if (request.method !== "POST") {
      reply.code(405).header("allow", "POST");
      return protocolError(-32000, "This endpoint has no sessions or streams to open. Use POST.");
    }
    let body: unknown;
    try {
      body = jsonBody(request) ?? null;
    } catch (error) {
      reply.code(400);
      return protocolError(ProtocolErrorCode.ParseError, (error as Error).message);
    }
    const direct = asDirectCall(request.headers, body);
    if (direct?.modern) return answerDirectCall(services, direct, call);
    if (direct)
      return cancellations.during(call, body, (cancellable) =>
        answerDirectCall(services, direct, cancellable),
      );

    const headers = new Headers(
      Object.entries(request.headers).map(([name, value]) => [name, String(value)]),
    );
    // The SDK insists on both, though every reply of ours is plain JSON.
    headers.set("accept", "application/json, text/event-stream");
    nameEvent(headers, body);
    const response = await answer(
      new Request(`${services.url}/mcp`, { method: "POST", headers }),
      body,
      // A JSON-RPC batch has one reply for all its calls, as a pack does.
      Array.isArray(body) ? callWith(call, { share: sharedByPack(call.share) }) : call,
    );
    const type = response.headers.get("content-type");
    if (!type?.startsWith("application/json")) return response;
    reply.code(response.status).type(type);
    return response.text();
  };
}
