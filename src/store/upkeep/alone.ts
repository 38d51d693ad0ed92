import { type Engine, StartError, type Transaction } from "../engine.ts";
import { migrate } from "../migrations.ts";
import { openEngine, type StoreOptions } from "../store.ts";

/**
 * Opens a database that no server is using, for a `job` that a server would spoil or be spoilt by.
 * `first` is its first transaction. On PostgreSQL a server may start once that has committed, and will
 * see what it wrote; on SQLite none can start until the engine is closed.
 */
export async function withoutServers<First, Result = First>(
  options: StoreOptions,
  job: string,
  first: (transaction: Transaction) => Promise<First>,
  rest?: (engine: Engine, first: First) => Promise<Result>,
): Promise<Result> {
  const place = options.database ? "that PostgreSQL database" : options.data;
  const refusal = new StartError(`An Intray server is using ${place}. Stop every server before you ${job}.`);
  const engine = await openEngine({ ...options, exclusive: true }).catch((error: Error) => {
    throw error.message.includes("already using") ? refusal : error;
  });
  try {
    const begun = await engine.write(async (transaction) => {
      if (options.database) {
        const { countProcesses } = await import("../engines/postgres-notices.ts");
        if ((await countProcesses(transaction)) > 1) throw refusal;
        // A large source can keep this transaction waiting, and there is no server for it to hold up.
        await transaction.query("set local idle_in_transaction_session_timeout = 0", []);
      }
      await migrate(transaction);
      return first(transaction);
    });
    return rest ? await rest(engine, begun) : (begun as unknown as Result);
  } finally {
    await engine.close();
  }
}
