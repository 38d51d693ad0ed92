import { Mutex } from "async-mutex";
import { MINUTE, SECOND } from "../contract/limits.ts";
import type { Send } from "./connection.ts";
import type { Pause, Paused } from "./pause.ts";
import { asNote } from "./system/text.ts";
import type { Worker } from "./worker.ts";

/** A report covers the tasks that exist, so a long pause is reported again for those that arrive during it. */
const repeatEvery = 10 * MINUTE;

/** Tells the server of each pause, so that it alerts the owner and holds the queue's default deadlines. */
export function reportPauses({ connection, log, pause, stopping }: Worker & { pause: Pause }): void {
  const inOrder = new Mutex();
  let repeating: NodeJS.Timeout | undefined;
  const tell = (send: Send<unknown>): Promise<unknown> =>
    inOrder
      .runExclusive(() => connection.call(stopping, send))
      .catch((error) => stopping.aborted || log(`Could not tell the server of a pause: ${error.message}`));
  const report = ({ until, reason, ...paused }: Paused): Promise<unknown> =>
    tell((client, options) => {
      const seconds = Math.max(1, Math.ceil((Date.parse(until) - Date.now()) / SECOND));
      return client.reportPause({ ...paused, reason: asNote(reason), seconds }, options);
    });

  // A worker that starts tries at once, whatever an earlier run of it reported.
  void tell((client, options) => client.endPause({}, options));
  pause.on("over", () => clearInterval(repeating));
  pause.on("paused", (paused) => {
    void report(paused);
    repeating = setInterval(report, repeatEvery, paused);
  });
}
