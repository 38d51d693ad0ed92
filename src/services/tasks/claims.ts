import type { Input, Output } from "../../contract/catalogue.ts";
import { SECOND } from "../../contract/limits.ts";
import { isFinished } from "../../contract/statuses.ts";
import { staleAttempt } from "../../core/guards.ts";
import { server } from "../../core/task.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import type { Agent, Call } from "../calls/call.ts";
import type { Services } from "../services.ts";
import type { Line } from "./claim-lines.ts";
import { failAsDamaged } from "./damage.ts";
import { fullView } from "./views.ts";
import { applyCommand, changeEachTask, keyOfRequest, type Outcome, replay } from "./writes.ts";

interface ClaimAttempt {
  outcome?: Outcome;
  /** Another task may be waiting, so another claim should look. */
  more: boolean;
}

/** Starts the caller's oldest waiting task, or waits for one. */
async function startOldest(
  services: Services,
  input: Input<"claim_task">,
  call: Call<Agent>,
): Promise<Outcome | undefined> {
  const { caller } = call;
  const { request_key, wait_seconds, lease_seconds } = input;
  const queue = { workerId: caller.id, from: input.from && [...new Set(input.from)].sort() };
  const key = keyOfRequest(services, caller, request_key, ["claim", lease_seconds, queue.from]);
  const order = { actor: caller, command: { action: "start", leaseSeconds: lease_seconds }, key } as const;
  let signal: AbortSignal | undefined;

  const tryOnce = (): Promise<ClaimAttempt> =>
    services.commits.submit({
      lane: laneOf(caller),
      prepare(batch) {
        batch.receipts.want(key.key);
        batch.expectClaim(queue);
      },
      async run(batch) {
        const earlier = await replay(batch, caller, key);
        if (earlier && earlier.receipt.attempt !== earlier.task.attempt) {
          throw staleAttempt(earlier.task, earlier.receipt.attempt);
        }
        // A task must not go to a caller that has hung up.
        if (earlier || signal?.aborted) return { outcome: earlier, more: true };
        const task = await batch.nextIn(queue);
        const outcome = task && (await applyCommand(services, batch, task, order));
        return { outcome, more: outcome !== undefined && (await batch.nextIn(queue)) !== undefined };
      },
    });

  async function waitIn(line: Line, until: number): Promise<Outcome | undefined> {
    // A claim that ends without having found the queue empty wakes the next, in case a task is waiting.
    let more = true;
    try {
      for (;;) {
        const [seen, timeIsUp] = [line.arrivals, services.clock.elapsed() >= until];
        const tried = await tryOnce();
        more = tried.more;
        if (tried.outcome || timeIsUp) return tried.outcome;
        signal = call.signal;
        if (line.arrivals === seen || signal.aborted) {
          const woken = await sleepIn(line, until);
          // When the time is up it looks once more, since an earlier try with this key may have taken a task.
          if (!woken && (signal.aborted || services.waits.ended)) return undefined;
        }
        more = true;
        await call.reauthenticate();
      }
    } finally {
      // Each claim wakes two more, so a burst of tasks reaches a long line of workers in a few batches.
      for (let woken = 0; more && woken < 2; woken++) line.wakeOne();
    }
  }

  async function sleepIn({ sleepers }: Line, until: number): Promise<boolean> {
    let wake: (() => void) | undefined;
    const woken = await services.waits.sleep(until, call, (wakeUp) => {
      wake = wakeUp;
      sleepers.add(wake);
    });
    // A claim that was picked just as it gave up must hand its turn to the next.
    if (wake && !sleepers.delete(wake) && !woken) services.claimLines.expect(caller.id);
    return woken;
  }

  if (!wait_seconds) return (await tryOnce()).outcome;
  const until = services.clock.elapsed() + wait_seconds * SECOND;
  return services.claimLines.within(queue, (line) => waitIn(line, until));
}

/** Gives the task with its texts. One whose texts are damaged is failed instead, and the next is claimed. */
export async function claimTask(
  services: Services,
  input: Input<"claim_task">,
  call: Call<Agent>,
): Promise<Output<"claim_task">> {
  const outcome = await startOldest(services, input, call);
  if (!outcome) return { task: null };
  const { task, appliedRevision, duplicate } = outcome;
  const view = await fullView(services, call, task);
  if (!view.damaged) return { task: view, applied_revision: appliedRevision, duplicate };

  await changeEachTask(services, [task.id], async (batch, latest) => {
    if (!isFinished(latest.status))
      await applyCommand(services, batch, latest, { actor: server, command: failAsDamaged });
  });
  // The next key follows from this one, so a retry of the whole claim arrives at the same task.
  return claimTask(services, { ...input, request_key: `after ${task.id}` }, call);
}
