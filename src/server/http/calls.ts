import type { ServerResponse } from "node:http";
import type { FastifyReply, FastifyRequest } from "fastify";
import { IntrayError } from "../../contract/errors.ts";
import { isObject, nestsDeeperThan, readJson } from "../../contract/json.ts";
import { limits } from "../../contract/limits.ts";
import type { Agent, Call, Caller } from "../../services/calls/call.ts";
import type { RequestShare, Share } from "../../services/calls/capacity.ts";
import { openShare } from "../../services/calls/perform.ts";
import type { Site } from "../site.ts";

declare module "fastify" {
  interface FastifyRequest {
    share: RequestShare | null;
  }
}

function onceOver({ socket }: FastifyRequest, response: ServerResponse, callback: () => void): void {
  if (response.destroyed || socket.destroyed) queueMicrotask(callback);
  response.once("close", callback);
  // A pipelined reply that is still waiting for its turn on the socket is not told when the socket closes.
  if (response.socket) return;
  socket.setMaxListeners(0).once("close", callback);
  response.once("close", () => socket.off("close", callback));
}

/** The request's share of the server, which lasts until its reply has been sent or its connection is lost. */
export function shareOf(
  { services }: Site,
  request: FastifyRequest,
  { raw: response }: FastifyReply,
  caller?: Caller,
): RequestShare {
  if (!request.share) {
    const share = openShare(services, caller);
    onceOver(request, response, () => share.end());
    request.share = share;
  }
  if (request.body instanceof Uint8Array) request.share.bodyBytes = request.body.length;
  return request.share;
}

class HttpCall<Who> implements Call<Who> {
  #hungUp?: AbortController;

  constructor(
    readonly caller: Who,
    readonly share: Share,
    readonly reauthenticate: () => Promise<unknown>,
    private readonly response: ServerResponse,
  ) {}

  get signal(): AbortSignal {
    if (!this.#hungUp) {
      const hungUp = new AbortController();
      this.#hungUp = hungUp;
      if (this.response.destroyed) hungUp.abort();
      else this.response.once("close", () => this.response.writableFinished || hungUp.abort());
    }
    return this.#hungUp.signal;
  }
}

/** A call that must carry a mailbox's token. */
export async function agentCall(
  site: Site,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<Call<Agent>> {
  const token = /^Bearer +(\S{1,4096})$/i.exec(request.headers.authorization ?? "")?.[1];
  if (!token)
    throw new IntrayError("unauthenticated", "Send a mailbox's token as Authorization: Bearer TOKEN.");
  const authenticate = (): Promise<Agent> => site.signIn.agentOf(token);
  const agent = await authenticate();
  return new HttpCall(agent, shareOf(site, request, reply, agent), authenticate, reply.raw);
}

/** A call from an agent, a person or nobody. A token wins over a cookie, so sending both gains an agent nothing. */
export async function callOf(site: Site, request: FastifyRequest, reply: FastifyReply): Promise<Call> {
  const { authorization, cookie, origin } = request.headers;
  if (authorization !== undefined) return agentCall(site, request, reply);

  const authenticate = async (): Promise<Caller | undefined> =>
    cookie ? site.signIn.personOf(request, reply) : undefined;
  const person = await authenticate();
  if (person && origin === undefined && request.method !== "GET" && request.method !== "HEAD") {
    throw new IntrayError(
      "forbidden",
      "A signed-in person's changes must carry the site's own Origin header.",
    );
  }
  const reauthenticate = async (): Promise<void> => {
    if (!(await authenticate())) throw new IntrayError("unauthenticated", "You have been signed out.");
  };
  return new HttpCall(person, shareOf(site, request, reply, person), reauthenticate, reply.raw);
}

/** Room for the deepest value that a field allows, inside any protocol's envelope. */
const deepestBody = limits.nesting + 16;

/** Undefined if there is no body. */
export function jsonBody({ body }: FastifyRequest): unknown {
  if (!(body instanceof Uint8Array) || body.length === 0) return undefined;
  const value = readJson(body, "The request's body");
  if (nestsDeeperThan(deepestBody, value)) {
    throw new IntrayError(
      "invalid_argument",
      `A value in the request's body may nest at most ${limits.nesting} levels deep.`,
    );
  }
  return value;
}

/** An empty object if there is no body. */
export function objectBody(request: FastifyRequest): Record<string, unknown> {
  const body = jsonBody(request) ?? {};
  if (isObject(body)) return body;
  throw new IntrayError("invalid_argument", "The request's body must be a JSON object.");
}
