import { useEffect, useState } from "react";
import { limits, SECOND } from "../../../src/contract/limits.ts";
import { api, hasCode } from "./client.ts";
import { refresh, showSignIn } from "./queries.ts";

/** However busy the agents are, a page reads again no more often than this. */
const breather = 0.3 * SECOND;
const hiddenBreather = 3 * SECOND;
const retryPause = 2 * SECOND;

/** Keeps every query on the screen current. Returns false while the server cannot be reached. */
export function useLiveUpdates(): boolean {
  const [connected, setConnected] = useState(true);

  useEffect(() => {
    const mounted = new AbortController();
    let following = new AbortController();
    // A connection that was open when the device slept may be dead without saying so.
    function restart(): void {
      following.abort();
      following = new AbortController();
      void follow(AbortSignal.any([mounted.signal, following.signal]), setConnected);
    }
    restart();
    document.addEventListener("visibilitychange", restart, mounted);
    window.addEventListener("online", restart, mounted);
    return () => mounted.abort();
  }, []);

  return connected;
}

async function follow(signal: AbortSignal, report: (connected: boolean) => void): Promise<void> {
  let seen: number | undefined;
  while (!signal.aborted) {
    try {
      const changes = await nextChange(seen, signal);
      report(true);
      // Also after a quiet wait, since silence and deadlines change what a page says.
      await refresh();
      seen = changes;
      await pause(document.hidden ? hiddenBreather : breather);
    } catch (error) {
      if (signal.aborted) return;
      if (!hasCode(error, "unauthenticated")) report(false);
      // A change of password gives this browser a new cookie, which a wait that was under way did not carry.
      else if (seen === undefined) return showSignIn();
      seen = undefined;
      await pause(retryPause);
    }
  }
}

async function nextChange(after: number | undefined, signal: AbortSignal): Promise<number> {
  const wait_seconds = after === undefined ? 0 : limits.waitSeconds;
  const wait = async (): Promise<number> =>
    (await api.waitForChanges({ after, wait_seconds }, { signal })).changes;
  // A browser opens six connections to a host, so tabs in the background take turns with one of them.
  return document.hidden && navigator.locks ? navigator.locks.request("changes", { signal }, wait) : wait();
}

function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
