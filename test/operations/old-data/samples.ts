import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { ownKeyFile } from "../../../src/store/encryption/keys.ts";
import { openEngine } from "../../../src/store/location.ts";
import { databaseFile } from "../../../src/store/store.ts";
import { TestClock } from "../../support/clock.ts";
import { scratchDatabase, scratchFolder, startIntray } from "../../support/intray.ts";
import { queryPostgres } from "../../support/postgres.ts";
import { lasting } from "../sample.ts";
import { key, readFolder, sampleFolder } from "./read.ts";

/**
 * A copy of the data that a released version wrote, with a clock set back to when it did. `place` says where
 * the copy is, and `saved` gives another file of the sample.
 */
export async function unpack(engine, version = 1) {
  const saved = (name) => gunzipSync(readFileSync(join(sampleFolder(engine, version), `${name}.gz`)));
  const { written_at, agents, read } = JSON.parse(saved("expected.json").toString());
  const place = {
    data: scratchFolder(),
    database: engine === "postgres" ? await scratchDatabase() : undefined,
  };
  if (place.database) await queryPostgres(place.database, saved("dump.sql").toString());
  else writeFileSync(databaseFile(place.data), saved("intray.db"));
  writeFileSync(ownKeyFile(place.data), key);
  for (const agent of read.agents) agent.tasks = agent.tasks.map(lasting);
  const clock = new TestClock();
  clock.step(written_at - Date.now());

  /** Starts a server, and checks that it shows all that the sample's own server did. */
  async function expectWhole(at = place) {
    const intray = await startIntray({ ...at, clock });
    expect(await readFolder(intray.url, agents)).toMatchObject(read);
    return intray;
  }
  return { place, clock, agents, read, saved, expectWhole };
}

/** Runs statements in one transaction, on data of any schema. Gives the rows of the last. */
export async function runSql(place, ...statements) {
  const engine = await openEngine(place);
  const run = async ({ query }) => {
    let last: { rows: unknown[] };
    for (const statement of statements) last = await query(statement, []);
    return last.rows;
  };
  return engine.write(run).finally(engine.close);
}

const shapes = {
  sqlite: `select s.name, 'column' kind, json_array(c.name, lower(c.type), c."notnull", c.dflt_value, c.pk) part
      from sqlite_schema s, pragma_table_info(s.name) c
    union select s.name, 'index', json_array(i."unique", (select sql from sqlite_schema where name = i.name),
        (select json_group_array(name) from pragma_index_info(i.name)))
      from sqlite_schema s, pragma_index_list(s.name) i
    union select s.name, 'foreign key', json_array(k."from", k."table", k."to", k.on_delete)
      from sqlite_schema s, pragma_foreign_key_list(s.name) k
    union select name, type, wr from pragma_table_list where schema = 'main'
    order by 1, 2, 3`,
  postgres: `select table_name::text, concat_ws(' ', column_name, data_type, domain_name, is_nullable, column_default)
      from information_schema.columns where table_schema = 'public'
    union all select tablename, indexdef from pg_indexes where schemaname = 'public'
    union all select conrelid::regclass::text, conname || ' ' || pg_get_constraintdef(oid)
      from pg_constraint where connamespace = 'public'::regnamespace
    union all select tgrelid::regclass::text, pg_get_triggerdef(oid) from pg_trigger where not tgisinternal
    order by 1, 2`,
};

/** The columns, indexes, constraints and triggers of every table. */
export async function shapeOf(place) {
  const rows = await runSql(place, shapes[place.database ? "postgres" : "sqlite"]);
  // SQLite keeps an index's text as it was written.
  return rows.map((row) =>
    Object.values(row)
      .join(" ")
      .replace(/[\s"\\]+/g, " ")
      .replace(/ (?=[,)\]])/g, ""),
  );
}
