import pg from "pg";
import { parse } from "pg-connection-string";
import { StartError } from "../../contract/errors.ts";
import { SECOND } from "../../contract/limits.ts";
import type { Purpose } from "./engine.ts";
import { longJobName } from "./postgres-locks.ts";

/** What correctness rests on, whatever the URL, the role or the database would set. */
const always = {
  // At a stricter level, a transaction would see the data as it was before it got the write lock.
  default_transaction_isolation: "read committed",
  client_encoding: "UTF8",
  idle_session_timeout: "0",
  jit: "off",
  // These let PostgreSQL notice a host that has vanished, and free its locks, within a minute.
  tcp_keepalives_idle: "30s",
  tcp_keepalives_interval: "10s",
  tcp_keepalives_count: "3",
};

const forRequests = {
  // Every query has an index. A plan prepared while a table was small must still use it when it is large.
  enable_seqscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
  enable_bitmapscan: "off",
  lock_timeout: "5s",
  // A server that freezes while it holds the write lock must not stop the others for long.
  idle_in_transaction_session_timeout: "10s",
  tcp_user_timeout: "30s",
};

const forLongJobs = {
  application_name: longJobName,
  statement_timeout: "0",
  lock_timeout: "0",
  idle_in_transaction_session_timeout: "0",
  transaction_timeout: "0",
};

/**
 * Settings are applied by a query, because start-up options are replaced by those in the URL and refused by
 * PgBouncer. The join leaves out settings that this version of PostgreSQL lacks. `remote_apply` is the one
 * value of `synchronous_commit` that promises more than `on` does, so an operator's choice of it stands.
 */
const applySettings = `select set_config(name, wanted.value, false)
  from json_each_text($1) wanted join pg_settings on name = wanted.key
  union all select set_config('synchronous_commit', 'on', false)
  where current_setting('synchronous_commit') <> 'remote_apply'`;

// A lost connection fails the query that is using it. Unheard, its event would end the process too.
const ignore = (): void => {};

/** Makes connections to one database, each with the settings that its purpose needs. */
export class Sessions {
  readonly #config: pg.ClientConfig;
  readonly #settings: string;

  constructor(url: string, purpose: Purpose) {
    const { query_timeout, ...fromUrl } = parse(url);
    const timeout = queryTimeout(query_timeout);
    this.#config = {
      connectionTimeoutMillis: 5 * SECOND,
      keepAlive: true,
      application_name: "intray",
      ...(fromUrl as pg.ClientConfig),
      query_timeout: purpose === "requests" ? timeout : 0,
      types: { getTypeParser: (id) => (id === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(id)) },
    };
    this.#settings = JSON.stringify({ ...always, ...(purpose === "requests" ? forRequests : forLongJobs) });
  }

  pool(config: pg.PoolConfig): pg.Pool {
    const onConnect = (client: pg.ClientBase): Promise<unknown> => this.#setUp(client.on("error", ignore));
    return new pg.Pool({ ...this.#config, ...config, onConnect }).on("error", ignore);
  }

  /** One connection, which has run `first`. */
  async connect(first: string): Promise<pg.Client> {
    const client = new pg.Client(this.#config).on("error", ignore);
    try {
      await client.connect();
      await this.#setUp(client);
      await client.query(first);
      return client;
    } catch (error) {
      await client.end();
      throw error;
    }
  }

  #setUp(client: pg.ClientBase): Promise<unknown> {
    return client.query(applySettings, [this.#settings]);
  }
}

/** A failover or a firewall can silence a connection without closing it, so there is a limit by default. */
function queryTimeout(written: unknown = 15 * SECOND): number {
  if (/^\d{1,9}$/.test(String(written))) return Number(written);
  throw new StartError(
    "query_timeout in the database's URL must be a whole number of milliseconds, or 0 for no limit.",
  );
}
