import type { Compilable, CompiledQuery } from "kysely";
import type { Connection, EngineName } from "./engine.ts";

class Placeholder {
  constructor(readonly name: string) {}
}

const placeholders = new Proxy({}, { get: (_, name: string) => new Placeholder(name) });

/**
 * A query that is built once for each engine, since building costs more than running it. `build` gets
 * placeholders for its arguments, so it may pass them to the query but not look at them.
 */
export function statement<Arguments extends object, Row>(
  build: (connection: Connection, values: Arguments) => Compilable<Row>,
): (connection: Connection, values: Arguments) => Promise<Row[]> {
  const compiled: Partial<Record<EngineName, CompiledQuery<Row>>> = {};
  return async (connection, values) => {
    compiled[connection.engine] ??= build(connection, placeholders as Arguments).compile();
    const { sql, parameters } = compiled[connection.engine] as CompiledQuery<Row>;
    const filled = parameters.map((parameter) =>
      parameter instanceof Placeholder ? values[parameter.name as keyof Arguments] : parameter,
    );
    return (await connection.query(sql, filled)).rows as Row[];
  };
}
