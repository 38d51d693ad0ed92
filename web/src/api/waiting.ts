import { useEffect } from "react";
import { limits, SECOND } from "../../../src/contract/limits.ts";

/**
 * A browser opens six connections to a host for all its tabs together, and a long poll occupies one. So each long
 * poll needs one of these locks. Background tabs share one, and two connections stay free for everything else.
 */
const visibleLocks = ["wait 1", "wait 2", "wait 3"];
const hiddenLocks = ["wait in the background"];

const visibleInterval = 0.35 * SECOND;
const hiddenInterval = 10 * SECOND;

export const retryPause = 2 * SECOND;

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Runs a long poll if a connection can be spared for it, and otherwise gives undefined. */
async function ifSpare<Reply>(longPoll: () => Promise<Reply>): Promise<Reply | undefined> {
  // Plain HTTP has no locks. There, only the one tab that has the focus may wait.
  if (!navigator.locks) return document.hasFocus() ? longPoll() : undefined;
  for (const name of document.hidden ? hiddenLocks : visibleLocks) {
    const reply = await navigator.locks.request(name, { ifAvailable: true }, (lock) => lock && longPoll());
    if (reply) return reply;
  }
  return undefined;
}

/** Gives the first reply with news, or one without after a long wait. With no connection to spare, it asks often. */
export async function waitForNews<Reply extends object>(
  read: (waitSeconds: number) => Promise<Reply>,
  isNews: (reply: Reply) => boolean,
): Promise<Reply> {
  const end = Date.now() + limits.waitSeconds * SECOND;
  for (;;) {
    const awaited = await ifSpare(() => read(limits.waitSeconds));
    if (awaited) return awaited;
    const reply = await read(0);
    if (isNews(reply) || Date.now() >= end) return reply;
    await pause(document.hidden ? hiddenInterval : visibleInterval);
  }
}

/**
 * Runs `follow` while the component is mounted, and starts it again when the tab is shown or hidden or the network
 * returns. A connection that was open when the device slept may be dead without saying so.
 */
export function useFollowing(follow: (signal: AbortSignal) => Promise<void>): void {
  useEffect(() => {
    const mounted = new AbortController();
    let following = new AbortController();
    function restart(): void {
      following.abort();
      following = new AbortController();
      void follow(AbortSignal.any([mounted.signal, following.signal]));
    }
    restart();
    document.addEventListener("visibilitychange", restart, mounted);
    window.addEventListener("online", restart, mounted);
    return () => mounted.abort();
  }, [follow]);
}
