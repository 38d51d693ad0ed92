import { useCallback, useState } from "react";
import type { Output } from "../../../src/contract/catalogue.ts";
import { SECOND } from "../../../src/contract/limits.ts";
import { api, hasCode } from "./client.ts";
import { refresh, showSignIn } from "./queries.ts";
import { pause, retryPause, useFollowing, waitForNews } from "./waiting.ts";

/** However busy the agents are, a page reads again no more often than this. */
const breather = 0.3 * SECOND;
const hiddenBreather = 3 * SECOND;

/** Keeps every query on the screen current. Returns false while the server cannot be reached. */
export function useLiveUpdates(): boolean {
  const [connected, setConnected] = useState(true);
  useFollowing(useCallback((signal) => follow(signal, setConnected), []));
  return connected;
}

async function follow(signal: AbortSignal, report: (connected: boolean) => void): Promise<void> {
  let seen: number | undefined;
  while (!signal.aborted) {
    try {
      const { changes } = await nextChange(seen, signal);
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

function nextChange(after: number | undefined, signal: AbortSignal): Promise<Output<"wait_for_changes">> {
  const read = (wait_seconds: number): Promise<Output<"wait_for_changes">> =>
    api.waitForChanges({ after, wait_seconds }, { signal });
  return after === undefined ? read(0) : waitForNews(read, ({ changes }) => changes !== after);
}
