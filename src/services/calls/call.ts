import type { PlanName } from "../../contract/plans.ts";
import type { Permission } from "../../contract/statuses.ts";
import type { Share } from "./capacity.ts";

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
  /** What this request holds of its account's share of the server. */
  share: Share;
  /** Aborts when the caller hangs up. It is made on first use, so read it only when about to wait. */
  readonly signal: AbortSignal;
  /** Throws if the caller's credential has been revoked since the call began. */
  reauthenticate(): Promise<unknown>;
}

/** The same call with some parts replaced. Spreading it would make its signal, which most calls never need. */
export function callWith<Who>(
  call: Call<Who>,
  { share = call.share, signal = () => call.signal }: { share?: Share; signal?: () => AbortSignal },
): Call<Who> {
  let made: AbortSignal | undefined;
  return {
    caller: call.caller,
    reauthenticate: call.reauthenticate,
    share,
    get signal() {
      made ??= signal();
      return made;
    },
  };
}
