import type { Catalogue, Input, OperationName, Output } from "../../contract/catalogue.ts";
import type { PlanName } from "../../contract/plans.ts";
import type { Permission } from "../../contract/statuses.ts";
import type { Services } from "../services.ts";

/** A mailbox, known by one of its credentials. */
export interface Agent {
  kind: "agent";
  id: string;
  accountId: string;
  credentialId: string;
  label: string;
  permissions: Permission[];
  plan: PlanName;
}

/** An account, known by its sign-in cookie. */
export interface Person {
  kind: "person";
  id: string;
  /** The hash of the cookie's token. The command line acts without one. */
  session?: string;
}

export type Caller = Agent | Person;

/** One request, whichever interface it came through. */
export interface Call<Who = Caller | undefined> {
  caller: Who;
  /** Aborts when the caller hangs up. It is made on first use, so read it only when about to wait. */
  readonly signal: AbortSignal;
  /** Throws if the caller's credential has been revoked since the call began. */
  reauthenticate(): Promise<unknown>;
}

interface CallerKinds {
  agent: Agent;
  person: Person;
  "agent or person": Caller;
  anyone: Caller | undefined;
}

export type Handler<Name extends OperationName> = (
  services: Services,
  input: Input<Name>,
  call: Call<CallerKinds[Catalogue[Name]["callers"]]>,
) => Promise<Output<Name>>;

export type Handlers = { [Name in OperationName]: Handler<Name> };
