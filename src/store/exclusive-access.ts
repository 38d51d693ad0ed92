import { StartError } from "../contract/errors.ts";
import type { Engine, Transaction } from "./engines/engine.ts";
import { countProcesses } from "./engines/postgres-locks.ts";
import { FolderInUse, openEngine, type StoreOptions } from "./location.ts";
import { ensureSchema } from "./migrations/index.ts";
import { upgrade } from "./migrations/upgrade.ts";

interface Job<First, Result> {
  /** Completes the sentence "Stop every server before you ...". */
  name: string;
  /** May refuse the data as it is found, before any upgrade. */
  check?(engine: Engine): Promise<void>;
  /** The job's first transaction. */
  first(transaction: Transaction): Promise<First>;
  rest?(engine: Engine, first: First): Promise<Result>;
}

/**
 * Opens a database that no server is using, for a job that a server would spoil or be spoilt by. On
 * PostgreSQL a server may start once the first transaction has committed, and will see what it wrote. On
 * SQLite none can start until the job has ended.
 */
export async function withExclusiveAccess<First, Result = First>(
  options: StoreOptions,
  { name, check, first, rest }: Job<First, Result>,
): Promise<Result> {
  const place = options.database ? "that PostgreSQL database" : options.data;
  const refusal = new StartError(`An Intray server is using ${place}. Stop every server before you ${name}.`);
  const exclusively = { ...options, exclusive: true };
  const engine = await openEngine(exclusively, "upkeep").catch((error) => {
    throw error instanceof FolderInUse ? refusal : error;
  });
  const refuseBesideServers = async (): Promise<void> => {
    if (options.database && (await countProcesses(engine)) > 1) throw refusal;
  };
  try {
    await refuseBesideServers();
    await check?.(engine);
    await upgrade(engine, exclusively);
    const begun = await engine.write(async (transaction) => {
      // A server may have started while this waited for the write lock.
      await refuseBesideServers();
      await ensureSchema(transaction);
      return first(transaction);
    });
    return rest ? await rest(engine, begun) : (begun as unknown as Result);
  } finally {
    await engine.close();
  }
}
