import { VersionNotSupportedError } from "@a2a-js/sdk/errors";
import type { FastifyReply, FastifyRequest } from "fastify";
import { admit } from "../../services/calls/perform.ts";
import { visibleCard } from "../../services/mailboxes/cards.ts";
import type { Services } from "../../services/services.ts";
import { agentCall, callOf } from "../http/calls.ts";
import { heartbeat, sendEvents } from "../http/event-stream.ts";
import type { Site } from "../site.ts";
import type { Binding } from "./binding.ts";
import { agentCard } from "./card.ts";
import { failureOf } from "./errors.ts";
import { jsonRpc } from "./json-rpc.ts";
import type { MethodName, Stream } from "./methods.ts";
import { rest } from "./rest.ts";
import type { Pushes } from "./scope.ts";
import type { Version } from "./wire.ts";

export { postsFor } from "./push.ts";

/** No version means 0.3, and a patch number means nothing. */
function askedVersion({ headers, query }: FastifyRequest): string {
  const asked = headers["a2a-version"] || (query as Record<string, unknown>)["A2A-Version"] || "0.3";
  return String(asked).replace(/^(\d+\.\d+)\.\d+$/, "$1");
}

function versionOf(request: FastifyRequest, { versions }: Binding): Version {
  const asked = askedVersion(request);
  const version = versions.find((known) => known === asked);
  if (version) return version;
  throw new VersionNotSupportedError(
    `A2A ${asked.slice(0, 20)} is not served at this address. Send the header A2A-Version: ${versions.join(" or ")}.`,
  );
}

function mailboxOf({ params }: FastifyRequest): string {
  return (params as { mailbox: string }).mailbox.toLowerCase();
}

function bindingFor(method?: MethodName): Binding {
  return method ? rest(method) : jsonRpc();
}

async function* frames(services: Services, binding: Binding, stream: Stream<object>): AsyncGenerator<string> {
  try {
    for await (const beat of stream)
      yield beat ? `data: ${JSON.stringify(binding.result(beat.body))}\n\n` : heartbeat;
  } catch (error) {
    yield `event: error\ndata: ${JSON.stringify(binding.error(failureOf(services, error)).body)}\n\n`;
  }
}

function sendFailure(
  services: Services,
  binding: Binding,
  error: unknown,
  reply: FastifyReply,
): FastifyReply {
  const failure = failureOf(services, error);
  const { status, body } = binding.error(failure);
  return reply.code(status).headers(failure.headers).type(binding.contentType).send(JSON.stringify(body));
}

/** Answers a call: to `method` over HTTP+JSON, or without one over JSON-RPC. */
export async function serveCall(
  site: Site,
  pushes: Pushes,
  method: MethodName | undefined,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<FastifyReply> {
  const { services } = site;
  const binding = bindingFor(method);
  try {
    const call = await agentCall(site, request, reply);
    admit(services, "agent", call.caller);
    const invoke = binding.open(request);
    const result = await invoke({
      services,
      pushes,
      call,
      mailboxId: mailboxOf(request),
      version: versionOf(request, binding),
    });
    if (result && Symbol.asyncIterator in result)
      return sendEvents(reply, frames(services, binding, result as Stream));
    if (request.method === "GET") reply.header("cache-control", "no-store");
    return reply.type(binding.contentType).send(JSON.stringify(binding.result(result)));
  } catch (error) {
    return sendFailure(services, binding, error, reply);
  }
}

/** For a request that is refused before it reaches `serveCall`, such as one that is too large. */
export function serveRefusal(
  { services }: Site,
  method: MethodName | undefined,
  error: unknown,
  reply: FastifyReply,
): FastifyReply {
  return sendFailure(services, bindingFor(method), error, reply);
}

export async function serveCard(site: Site, request: FastifyRequest, reply: FastifyReply): Promise<object> {
  const { caller } = await callOf(site, request, reply);
  if (caller) admit(site.services, "agent or person", caller);
  const card = await visibleCard(site.services, mailboxOf(request), caller);
  reply.headers({ "cache-control": card.published ? "max-age=60" : "no-store", vary: "A2A-Version" });
  return agentCard(card, askedVersion(request).startsWith("0.") ? "0.3" : "1.0");
}
