import { type Arguments, catalogue, type OperationName, type Output } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import type { Callers } from "../../contract/operation.ts";
import { parse } from "../../contract/parse.ts";
import { accountHandlers } from "../accounts/handlers.ts";
import { alertHandlers } from "../deliveries/alert-channels.ts";
import { webhookHandlers } from "../deliveries/webhooks.ts";
import { cardHandlers } from "../mailboxes/cards.ts";
import { mailboxHandlers } from "../mailboxes/mailboxes.ts";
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
import type { Call, Caller, Handlers } from "./call.ts";

const handlers: Handlers = {
  ...accountHandlers,
  ...mailboxHandlers,
  ...peerHandlers,
  ...messageHandlers,
  ...taskHandlers,
  ...decisionHandlers,
  ...retentionHandlers,
  ...holdHandlers,
  ...queueHandlers,
  ...connectionHandlers,
  ...connectorHandlers,
  ...passkeyHandlers,
  ...webhookHandlers,
  ...alertHandlers,
  ...cardHandlers,
  pack_calls: async (services, { calls }, call) => ({
    replies: await Promise.all(
      calls.map(({ operation, arguments: sent }) =>
        // One call that waited would hold back the others' replies.
        perform(services, operation, sent.wait_seconds ? { ...sent, wait_seconds: 0 } : sent, call).catch(
          (error: unknown) => refusalFor(services, error).toJSON(),
        ),
      ),
    ),
  }),
};

type AnyHandler = (services: Services, input: unknown, call: Call) => Promise<unknown>;

/** The one way in for every interface: check the caller, validate what it sent, and run the use case. */
export async function perform<Name extends OperationName>(
  services: Services,
  name: Name,
  sent: unknown,
  call: Call,
): Promise<Output<Name>> {
  const { callers, input } = catalogue[name];
  admit(services, callers, call.caller);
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
  return perform(services, name, sent, {
    caller,
    signal: new AbortController().signal,
    reauthenticate: async () => {},
  });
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
