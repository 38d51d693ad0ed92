import { type Arguments, catalogue, type OperationName, type Output } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import type { Callers } from "../../contract/operation.ts";
import { parse } from "../../contract/parse.ts";
import { laneOf, unauthenticatedLane } from "../../store/commits/commit-queue.ts";
import { accountHandlers } from "../accounts/handlers.ts";
import { alertHandlers } from "../deliveries/alert-channels.ts";
import { webhookHandlers } from "../deliveries/webhooks.ts";
import { logHandlers } from "../logs/logs.ts";
import { cardHandlers } from "../mailboxes/cards.ts";
import { mailboxHandlers } from "../mailboxes/mailboxes.ts";
import { pauseHandlers } from "../mailboxes/pauses.ts";
import { peerHandlers } from "../mailboxes/peers.ts";
import { messageHandlers } from "../messages/messages.ts";
import { queueHandlers } from "../profile-queues/handlers.ts";
import type { Services } from "../services.ts";
import { connectionHandlers } from "../sign-in/connections.ts";
import { connectorHandlers } from "../sign-in/connectors.ts";
import { passkeyHandlers } from "../sign-in/passkeys.ts";
import { decisionHandlers } from "../tasks/decisions.ts";
import { taskHandlers } from "../tasks/handlers.ts";
import { holdHandlers } from "../tasks/holds.ts";
import { retentionHandlers } from "../tasks/retention.ts";
import { retryHandlers } from "../tasks/retries.ts";
import { type Call, type Caller, callWith } from "./call.ts";
import { type RequestShare, readBytes, sharedByPack } from "./capacity.ts";
import type { Handlers } from "./handler.ts";

const handlers: Handlers = {
  ...accountHandlers,
  ...mailboxHandlers,
  ...peerHandlers,
  ...messageHandlers,
  ...taskHandlers,
  ...decisionHandlers,
  ...retentionHandlers,
  ...holdHandlers,
  ...retryHandlers,
  ...logHandlers,
  ...queueHandlers,
  ...connectionHandlers,
  ...connectorHandlers,
  ...passkeyHandlers,
  ...webhookHandlers,
  ...alertHandlers,
  ...cardHandlers,
  ...pauseHandlers,
  async pack_calls(services, { calls }, call) {
    const inPack = callWith(call, { share: sharedByPack(call.share) });
    const replies = calls.map(({ operation, arguments: sent }) =>
      // One call that waited would hold back the others' replies.
      perform(services, operation, sent.wait_seconds ? { ...sent, wait_seconds: 0 } : sent, inPack).catch(
        (error: unknown) => refusalFor(services, error).toJSON(),
      ),
    );
    return { replies: await Promise.all(replies) };
  },
};

type AnyHandler = (services: Services, input: unknown, call: Call) => Promise<unknown>;

/** The one way in for every interface: check the caller, validate what it sent, and run the use case. */
export async function perform<Name extends OperationName>(
  services: Services,
  name: Name,
  sent: unknown,
  call: Call,
): Promise<Output<Name>> {
  const { callers, input, repeat } = catalogue[name];
  admit(services, callers, call.caller);
  if (repeat === "reads") await call.share.reserve(readBytes);
  return (handlers[name] as AnyHandler)(services, parse(input, sent), call) as Promise<Output<Name>>;
}

/** For the command line, whose user holds the data and so may act as any account. */
export function performAs<Name extends OperationName>(
  services: Services,
  accountId: string,
  name: Name,
  sent: Arguments<Name>,
): Promise<Output<Name>> {
  const caller = { kind: "person", id: accountId } as const;
  const signal = new AbortController().signal;
  return services.capacity.during(laneOf(caller), (share) =>
    perform(services, name, sent, { caller, share, signal, reauthenticate: async () => {} }),
  );
}

/** Counts a request against its caller's account, or refuses it. Whoever opens a share must end it. */
export function openShare({ capacity }: Services, caller?: Caller): RequestShare {
  return capacity.open(caller ? laneOf(caller) : unauthenticatedLane);
}

/** Refuses the wrong kind of caller, and counts the request against an agent's rate. */
export function admit({ rateLimits, plans }: Services, callers: Callers, caller: Caller | undefined): void {
  if (callers === "anyone") return;
  if (!caller) {
    const advice =
      callers === "person" ? "Sign in on the website." : "Send a mailbox's token as Authorization: Bearer.";
    throw new IntrayError("unauthenticated", `This request has no credential. ${advice}`);
  }
  if (caller.kind === "agent") {
    const complaint = "Too many requests: use wait_seconds instead of polling.";
    rateLimits.spend(caller.id, plans[caller.plan].requests_per_minute, complaint);
  }
  if (callers === "person" && caller.kind === "agent") {
    throw new IntrayError(
      "forbidden",
      "Only a person who is signed in on the website can do this. No mailbox token can.",
    );
  }
  if (callers === "agent" && caller.kind === "person") {
    throw new IntrayError(
      "unauthenticated",
      "This is an agent's call. Send a mailbox's token as Authorization: Bearer.",
    );
  }
}

/** What a caller may be told of a failure. The cause of a fault of ours goes to the log alone. */
export function refusalFor({ log }: Services, error: unknown): IntrayError {
  if (error instanceof IntrayError) return error;
  log.error({ err: error }, "A request failed");
  return new IntrayError(
    "internal",
    "The server met an error of its own, which is in its log. Nothing was half done.",
  );
}
