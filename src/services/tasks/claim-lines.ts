import { type Queue, queueKey } from "../../store/commits/queue-head.ts";
import type { Notices } from "../../store/engines/notices.ts";

/** The claims that wait on one queue. They are woken one at a time, longest waiting first. */
export class Line {
  /** How many commits have put a task on the queue. */
  arrivals = 0;
  members = 0;
  readonly sleepers = new Set<() => void>();

  wakeOne(): void {
    const [wake] = this.sleepers;
    if (!wake) return;
    this.sleepers.delete(wake);
    wake();
  }
}

/** Waking one claim for each task, rather than all, keeps a thousand idle workers as cheap as one. */
export class ClaimLines {
  /** A worker has a line for each choice of requesters that its claims make. */
  readonly #byWorker = new Map<string, Map<string, { line: Line; stopListening(): void }>>();

  constructor(private readonly notices: Notices) {}

  async within<Result>(queue: Queue, claim: (line: Line) => Promise<Result>): Promise<Result> {
    const [key, { workerId }] = [queueKey(queue), queue];
    const lines = this.#byWorker.get(workerId) ?? new Map();
    const entry = lines.get(key) ?? this.#open(workerId);
    this.#byWorker.set(workerId, lines.set(key, entry));
    entry.line.members++;
    try {
      return await claim(entry.line);
    } finally {
      if (--entry.line.members === 0) {
        entry.stopListening();
        lines.delete(key);
        if (lines.size === 0) this.#byWorker.delete(workerId);
      }
    }
  }

  /** A task for this worker is about to be committed. */
  expect(workerId: string): void {
    for (const { line } of this.#byWorker.get(workerId)?.values() ?? []) line.wakeOne();
  }

  #open(workerId: string): { line: Line; stopListening(): void } {
    const line = new Line();
    const stopListening = this.notices.on(`queue:${workerId}`, () => {
      line.arrivals++;
      line.wakeOne();
    });
    return { line, stopListening };
  }
}
