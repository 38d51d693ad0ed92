import type { PauseCause } from "../contract/operations/pauses.ts";
import { paragraphs } from "./system/text.ts";

/** Something wrong with the worker, its machine or its model, which no task is to blame for. */
export class Trouble extends Error {
  constructor(
    message: string,
    /** When it is known to end, as with a usage limit. */
    readonly resetsAt?: number,
  ) {
    super(message);
  }
}

export const usageLimit = "The agent has reached a usage limit.";
export const signedOut =
  "The agent is not signed in. Check its API key, or run `intray worker login` for a subscription.";

/** What kind of trouble it is, for an alert that may hold none of the agent's own words. */
export function causeOf({ message }: Trouble): PauseCause {
  if (message.startsWith(usageLimit)) return "usage_limit";
  return message.startsWith(signedOut) ? "signed_out" : "other";
}

const wordings: [string, RegExp][] = [
  [
    usageLimit,
    /(usage|rate|daily|weekly|session)[ _]limit[ _](reached|exceeded)|(hit|reached|exceeded|exhausted) your .{0,30}(limit|quota)|out of (quota|credits)|quota (exceeded|exhausted)|insufficient[ _]quota|credit balance is too low/i,
  ],
  [
    signedOut,
    /please (sign|log) ?in|not (signed|logged) in|(sign|log) ?in again|run \/login|authentication (required|failed)|invalid (x-)?api[ -]key|api key not valid|(token|login) has expired/i,
  ],
];

/** Recognises how agents and providers word a usage limit or a lapsed login. */
export function troubleIn(words: string, resetsAt?: number): Trouble | undefined {
  const [headline] = wordings.find(([, pattern]) => pattern.test(words)) ?? [];
  return headline ? new Trouble(paragraphs(headline, words), resetsAt) : undefined;
}

const machineFaults = new Set(["ENOSPC", "EDQUOT", "EROFS", "EIO", "EMFILE", "ENFILE", "ENOMEM", "EAGAIN"]);

export function asTrouble(error: unknown): Trouble | undefined {
  if (error instanceof Trouble) return error;
  const { code = "", message } = error as NodeJS.ErrnoException;
  return machineFaults.has(code) ? new Trouble(`The worker's machine has a problem: ${message}`) : undefined;
}

/** For the steps that nothing in a task can influence, so that any failure is the worker's own. */
export function blameWorker(error: unknown): never {
  throw asTrouble(error) ?? new Trouble((error as Error).message);
}
