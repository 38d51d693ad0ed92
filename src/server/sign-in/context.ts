import { AsyncLocalStorage } from "node:async_hooks";
import {
  getCurrentAuthContextAsyncLocalStorage,
  getCurrentDBAdapterAsyncLocalStorage,
  getRequestStateAsyncLocalStorage,
} from "@better-auth/core/context";

/** What our callbacks need to know of the request that better-auth is answering. */
export interface Context {
  /** Makes the credential for the mailbox that the person picked, and gives its id. */
  grant?(): Promise<string>;
  refreshToken?: string;
}

const ours = new AsyncLocalStorage<Context>();
let underWay = 0;

export function context(): Context {
  return ours.getStore() ?? {};
}

/**
 * Before Node 24, one AsyncLocalStorage in use slows every promise in the process until it is disabled.
 * So ours and better-auth's are disabled between requests. Otherwise one sign-in would slow agents for good.
 */
export async function inContext<Result>(value: Context, work: () => Promise<Result>): Promise<Result> {
  const theirs = await Promise.all([
    getCurrentAuthContextAsyncLocalStorage(),
    getCurrentDBAdapterAsyncLocalStorage(),
    getRequestStateAsyncLocalStorage(),
  ]);
  underWay++;
  try {
    return await ours.run(value, work);
  } finally {
    if (--underWay === 0) for (const storage of [ours, ...theirs]) storage.disable();
  }
}
